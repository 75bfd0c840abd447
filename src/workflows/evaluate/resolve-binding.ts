import { refuse } from '../../core/errors.js';
import type { Outcome } from '../../core/outcome.js';
import { label, quote } from '../../core/text.js';
import { PROVIDERS } from '../../evidence/providers/index.js';
import { barOf } from '../../gates/statistic.js';
import { namedFiles } from '../../host/find-files.js';
import { fileDigest } from '../../host/git/content-id.js';
import { digestOf } from '../../integrity/digest.js';
import { type GateBinding, hasSplit, parseGateBinding } from '../../packs/binding.js';
import { type Draft, draftBinding, presetParameters } from '../../packs/draft.js';
import type { ExpandedFloors } from '../../packs/floors.js';
import { parametersUsedBy } from '../../packs/gate-numbers.js';
import { isStatistical } from '../../packs/pack.js';
import { type ResolvedBinding, resolveAgainst } from '../../packs/resolve.js';
import { rateProblem } from '../../policy/rates.js';
import { isFrozenBefore } from '../../verdict/rules/preregistration.js';
import type { Call } from '../../workspace/call.js';
import { explainingPacks } from '../../workspace/governance/governance.js';
import type { LoadedCatalog } from '../../workspace/governance/pack-files.js';
import { type Freeze, firstAccess, freezeBinding } from '../../workspace/ledgers.js';
import { readDocument } from '../../workspace/records.js';
import { catalogOf, openGoverned, type Workspace } from '../../workspace/workspace.js';

interface BindArguments {
  packs?: string[] | undefined;
  parameters?: Record<string, number> | undefined;
  slices?: string[] | undefined;
  ceiling?: Outcome | undefined;
  holdout?: string[] | undefined;
  id?: string | undefined;
  binding?: unknown;
}

export function resolveDraft(draft: Draft, loaded: LoadedCatalog, floors: ExpandedFloors, now: Date): ResolvedBinding {
  const resolved = explainingPacks(loaded, () =>
    resolveAgainst(draftBinding(draft, loaded.catalog, floors, now.toISOString()), loaded.catalog, floors),
  );
  const chosen = Object.keys(chosenParameters(resolved));
  for (const bound of resolved.gates) {
    const isChosen = parametersUsedBy(bound.gate).some((name) => chosen.includes(`${bound.packId}.${name}`));
    const pack = resolved.packs.find(({ pin }) => pin.id === bound.packId)?.pack;
    const problem =
      isChosen && pack && rateProblem(bound, pack, PROVIDERS, (name) => !chosen.includes(`${bound.packId}.${name}`));
    if (problem) refuse('parameter-invalid', problem);
  }
  return resolved;
}

export async function readBinding(
  workspace: Workspace,
  argument: unknown,
  others: Record<string, unknown>,
): Promise<GateBinding> {
  const extra = Object.keys(others).find((name) => others[name] !== undefined);
  if (extra) refuse('arguments-invalid', `"binding" is whole, so "${extra}" cannot be given with it.`);
  const { value, where } = await readDocument(workspace, argument, 'binding');
  return parseGateBinding(value, where);
}

/** The parameters that the caller set to something other than the floor's value or the pack's default. */
export function chosenParameters({ packs, parameters, floors }: ResolvedBinding): Record<string, number> {
  const presets = presetParameters(packs, floors);
  return Object.fromEntries(Object.entries(parameters).filter(([name, value]) => presets[name] !== value));
}

export async function requireUnreadHoldout(
  workspace: Workspace,
  holdout: Freeze['holdout'],
  freeze?: Freeze,
): Promise<void> {
  for (const { path, digest } of holdout) {
    const access = await firstAccess(workspace, digest);
    if (access && !(freeze && isFrozenBefore(freeze, access))) {
      refuse(
        'frozen-after-access',
        `${quote(path)} was first read at ${access.at}, before this binding was frozen, so it is not held out. Use data that no tool has read.`,
      );
    }
  }
}

export async function resolveBinding(
  { binding: whole, holdout: patterns, ...draft }: BindArguments,
  { session }: Call,
) {
  const workspace = await openGoverned(session);
  const { floors, warnings } = workspace;
  const loaded = await catalogOf(workspace);
  const holdout = await Promise.all(
    namedFiles(workspace, patterns).map(async (file) => ({ path: file.path, digest: await fileDigest(file) })),
  );
  const goldDigest = holdout.length > 0 ? digestOf(holdout) : undefined;
  const given = whole === undefined ? undefined : await readBinding(workspace, whole, { ...draft, holdout: patterns });
  const resolved = given
    ? explainingPacks(loaded, () => resolveAgainst(given, loaded.catalog, floors))
    : resolveDraft({ ...draft, goldDigest }, loaded, floors, session.now());
  const { binding } = resolved;
  await requireUnreadHoldout(workspace, holdout);
  const { digest, at } = await freezeBinding(workspace, binding, holdout);
  if (given && hasSplit(given))
    warnings.push(
      'The split, corpus and gold digests of a whole binding are compared with no file. To pin files, pass packs and holdout.',
    );
  if (!given && !draft.slices && resolved.gates.some(({ gate }) => gate.scope.mode === 'each')) {
    warnings.push(
      `The binding lists only the slices ${binding.spec.slices.map(quote).join(', ')}. Data in any other will hold; name them all in "slices".`,
    );
  }
  return {
    binding: digest,
    uri: `gatewright://bindings/${digest}`,
    frozenAt: at,
    packs: resolved.packs.map(({ pin, droppedGates }) => ({
      id: pin.id,
      digest: pin.digest,
      ...(droppedGates.length > 0 && { droppedGates }),
    })),
    gates: resolved.gates.map((bound) => {
      const { gate } = bound;
      const bar = 'threshold' in gate || isStatistical(gate) || gate.kind === 'minimum-n' ? barOf(bound) : undefined;
      return {
        gateId: gate.id,
        kind: gate.kind,
        scope: gate.scope.mode,
        op: bar?.op,
        threshold: bar?.value,
        levelBps: bound.levelBps || undefined,
        onFail: gate.onFail,
      };
    }),
    floors: floors.floors.map((floor) => floor.pack.pin.id),
    chosen: chosenParameters(resolved),
    slices: binding.spec.slices.map((slice) => label(slice)),
    ceiling: binding.spec.ceiling ?? 'PROMOTE',
    holdout,
    trusted: workspace.trusted,
    base: workspace.base,
    warnings,
  };
}
