import { refuse } from '../core/errors.js';
import { quoteSome } from '../core/text.js';
import { type Holdout, sealGateHoldout } from '../gates/holdout.js';
import { attemptKey, levelFor } from '../gates/judge.js';
import { type Metrics, seriesOf } from '../gates/metrics.js';
import { digestOf } from '../integrity/digest.js';
import { hasSplit } from '../packs/binding.js';
import { DEFAULT_SLICE } from '../packs/draft.js';
import type { BoundGate } from '../packs/gate-numbers.js';
import { isStatistical } from '../packs/pack.js';
import type { ResolvedBinding } from '../packs/resolve.js';
import { evidenceRules, type Policy } from '../policy/policy.js';
import { HIGHEST_LEVEL, spentLevel } from '../stats/interval.js';
import { type EvidenceFile, type Observed, PROVENANCES, type Provenance } from '../verdict/evaluation.js';
import { type Finding, type Grant, hold } from '../verdict/finding.js';
import type { Approvals } from '../workspace/approvals.js';
import { type Access, type Attempts, freezeOf, isFrozenBefore } from '../workspace/ledgers.js';
import type { Workspace } from '../workspace/workspace.js';
import { currentDigest, requireUnreadHoldout } from './evaluate/resolve-binding.js';

// Whether a study was run fairly: frozen before its data was read, on whole data, and not retried until it passed.

export async function checkPreregistration(
  workspace: Workspace,
  { binding }: ResolvedBinding,
  found: { named: boolean; accesses: readonly Access[]; excused: boolean },
): Promise<{ preregistered: boolean; holdout: Holdout; findings: Finding[] }> {
  const frozenDigest = digestOf(binding);
  const freeze = found.named ? await freezeOf(workspace, frozenDigest) : undefined;
  const [first] = found.accesses.map(({ at }) => at).sort();
  const inOrder = freeze !== undefined && found.accesses.every((access) => isFrozenBefore(freeze, access));
  if (hasSplit(binding) && !inOrder) {
    refuse(
      'frozen-after-access',
      freeze
        ? `The evidence was first read at ${first}, and this binding was frozen at ${freeze.at}. A held-out binding must be frozen before any tool reads its data.`
        : 'A binding with a held-out split must be frozen with resolve_binding before its data is read. Its own frozenAt proves nothing.',
    );
  }
  const findings: Finding[] = [];
  const changed: string[] = [];
  await requireUnreadHoldout(workspace, freeze?.holdout ?? [], freeze);
  for (const { path, digest } of freeze?.holdout ?? [])
    if ((await currentDigest(workspace.root, path)) !== digest) changed.push(path);
  if (changed.length > 0) {
    findings.push({
      ...hold(
        'holdout-changed',
        `Held-out files changed after the freeze: ${quoteSome(changed)}.`,
        'Restore them, or start a new study on data that no tool has read.',
      ),
      outcome: 'ROLLBACK',
    });
  }
  const preregistered = inOrder && first !== undefined;
  if (workspace.policy.preregistration === 'required' && !preregistered && !found.excused) {
    findings.push(
      hold(
        'not-preregistered',
        'The policy requires a binding that was frozen before its evidence was first read.',
        'Call resolve_binding, then produce new results, then evaluate with that binding.',
      ),
    );
  }
  const firstAccessedAt = hasSplit(binding)
    ? (first ?? workspace.session.now().toISOString())
    : preregistered && Date.parse(binding.spec.frozenAt) < Date.parse(first)
      ? first
      : null;
  return { preregistered, holdout: sealGateHoldout({ frozenDigest, firstAccessedAt }), findings };
}

/** Floors are also judged as written, so one that a binding restates with a wider scope keeps its own count. */
function countedGates({ gates, floors }: ResolvedBinding): BoundGate[] {
  const keys = gates.flatMap(({ gate }) => (isStatistical(gate) ? [attemptKey(gate)] : []));
  const written = (floors?.floors ?? []).flatMap((floor) => floor.gates);
  return [...gates, ...written.filter(({ gate }) => isStatistical(gate) && !keys.includes(attemptKey(gate)))];
}

/** The counts that a run is charged to. A command that the policy gives to other providers is no try at a gate. */
export function attemptKeysOf(resolved: ResolvedBinding, policy: Policy, commands: readonly string[]): string[] {
  const rules = evidenceRules(policy);
  const mayFeed = (provider: string) =>
    commands.some(
      (name) => rules.get(provider)?.run?.includes(name) || ![...rules.values()].some(({ run }) => run?.includes(name)),
    );
  return [
    ...new Set(
      countedGates(resolved).flatMap(({ gate }) =>
        isStatistical(gate) && mayFeed(gate.metric.provider) ? [attemptKey(gate)] : [],
      ),
    ),
  ];
}

export async function countAttempts(
  ledger: Attempts,
  resolved: ResolvedBinding,
  found: { metrics: Metrics; files: readonly EvidenceFile[]; approvals: Approvals },
): Promise<{ attempts: Observed['attempts']; findings: Finding[] }> {
  const spending = ledger.workspace.policy.retries === 'spend-alpha';
  const attempts: Observed['attempts'] = [];
  const grants = new Map<string, Grant>();
  for (const { gate, levelBps } of countedGates(resolved)) {
    if (!isStatistical(gate) || !seriesOf(found.metrics, gate.metric)?.pooled) continue;
    const read = found.files.filter(
      ({ role, provider, format }) =>
        role === 'candidate' && (provider === gate.metric.provider || format === 'records'),
    );
    if (read.length === 0) continue;
    const key = attemptKey(gate);
    const evidence = digestOf([...new Set(read.map(({ digest }) => digest))].sort());
    const attempt = await ledger.numberOf(key, evidence);
    attempts.push({
      gateId: gate.id,
      key,
      attempt,
      levelBps: levelFor(gate, levelBps, spending ? { [key]: attempt } : {}),
    });
    const grant = { code: 'attempts-exhausted', name: key, version: evidence };
    if (spending && spentLevel(levelBps, attempt) > HIGHEST_LEVEL && !found.approvals.cover(grant))
      grants.set(key, grant);
  }
  const message = `This is attempt ${Math.max(...attempts.map(({ attempt }) => attempt))}, and the error rate allowed for this change is used up.`;
  const exhausted = {
    ...hold('attempts-exhausted', message, 'Stop retrying, and ask a person to judge this result.'),
    needsHuman: true,
    grants: [...grants.values()],
  };
  return { attempts, findings: grants.size > 0 ? [exhausted] : [] };
}

export function provenanceOf(
  files: readonly EvidenceFile[],
  { asserted, mapped }: { asserted: boolean; mapped: boolean },
): Provenance {
  const candidates = files.filter(({ role }) => role === 'candidate');
  return asserted
    ? 'asserted'
    : !mapped && candidates.length > 0 && candidates.every(({ origin }) => origin === 'command')
      ? 'executed'
      : 'file';
}

export const isWeaker = (provenance: Provenance, required: Provenance = 'file'): boolean =>
  PROVENANCES.indexOf(provenance) < PROVENANCES.indexOf(required);

export function dataFindings(
  { policy }: Workspace,
  { binding, gates, floors, packs }: ResolvedBinding,
  found: { provenance: Provenance; hasEvidence: boolean; slices: readonly string[]; withoutIds: readonly string[] },
): Finding[] {
  const findings: Finding[] = [];
  if (found.provenance === 'asserted')
    findings.push(
      hold(
        'metrics-asserted',
        'The metrics were asserted by the caller, which never promotes.',
        'Pass the result files as evidence.',
      ),
    );
  else if (found.hasEvidence && isWeaker(found.provenance, policy.provenance)) {
    findings.push(
      hold(
        'provenance-too-weak',
        'The policy requires results from a command that the server ran, read as the policy says.',
        'Use "run" with a policy command, and leave out "evidence" and "columns".',
      ),
    );
  }
  const { slices } = binding.spec;
  const unsliced =
    slices.length === 1 && slices[0] === DEFAULT_SLICE && gates.every(({ gate }) => gate.scope.mode === 'all');
  const unlisted = unsliced ? [] : found.slices.filter((slice) => !slices.includes(slice));
  if (unlisted.length > 0)
    findings.push(
      hold(
        'slice-unlisted',
        `The data has slices that the binding does not list: ${quoteSome(unlisted)}.`,
        'Resolve a binding that lists them, or evaluate with packs.',
      ),
    );
  const floorGates = [
    ...(floors?.floors ?? []).flatMap((floor) => floor.gates.map(({ gate }) => gate)),
    ...packs.flatMap(({ pack }) => pack.spec.gates.filter(({ floor }) => floor)),
  ];
  const unmet = floorGates.find(
    (gate) => (isStatistical(gate) || gate.kind === 'minimum-n') && found.withoutIds.includes(gate.metric.provider),
  );
  if (unmet)
    findings.push(
      hold(
        'rows-without-ids',
        `Rows without ids cannot meet the floor gate "${unmet.id}", since copies would count as new items.`,
        'Give every row an id.',
      ),
    );
  return findings;
}
