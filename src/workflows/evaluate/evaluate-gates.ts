import { refuse } from '../../core/errors.js';
import { sortedSet } from '../../core/order.js';
import { quoteSome } from '../../core/text.js';
import { sliceSizes } from '../../evidence/measure.js';
import { isHeavy } from '../../host/heavy-tasks.js';
import { matcher } from '../../host/paths.js';
import { describeEnding } from '../../host/process.js';
import { compute } from '../../host/thread.js';
import { digestOf } from '../../integrity/digest.js';
import { formatOf } from '../../integrity/signed-record.js';
import { findPack } from '../../packs/compose.js';
import { type ExpandedFloors, expandFloorPacks, type Floor } from '../../packs/floors.js';
import { metricsReadBy, type ResolvedBinding, resolveAgainst } from '../../packs/resolve.js';
import type { Observed } from '../../verdict/evaluation.js';
import { hold } from '../../verdict/finding.js';
import { Approvals } from '../../workspace/approvals.js';
import type { Call } from '../../workspace/call.js';
import { type CommandRun, requireRunnable, runCommand } from '../../workspace/commands.js';
import { explainingPacks } from '../../workspace/governance/governance.js';
import { asJob, PENDING_ADVICE } from '../../workspace/jobs.js';
import { Attempts, logFailedGates, storeBinding } from '../../workspace/ledgers.js';
import { exportRecord, storeRecord } from '../../workspace/records.js';
import {
  type Change,
  changesBetween,
  type SourceState,
  sourceChanges,
  sourceStateOf,
} from '../../workspace/scan/source-state.js';
import { catalogOf, contextOf, openGoverned, signerWarnings, type Workspace } from '../../workspace/workspace.js';
import { type EvidenceArguments, planEvidence } from '../evidence-plan.js';
import { attemptKeysOf, checkPreregistration, countAttempts, dataFindings, provenanceOf } from '../study-findings.js';
import { guardedPathFindings, staleFindings, watchProtected } from '../workspace-findings.js';
import { deriveMetrics, evidenceWarnings, lossFindings, readAssertedMetrics } from './derive-metrics.js';
import { failedGates, storeItemNames, summariseEvaluation } from './publish.js';
import { gatherEvidence } from './read-evidence.js';
import { chosenParameters, readBinding, resolveDraft } from './resolve-binding.js';

export interface EvaluateArguments extends EvidenceArguments {
  binding?: unknown;
  packs?: string[] | undefined;
  parameters?: Record<string, number> | undefined;
  metrics?: unknown;
  export?: boolean | undefined;
}

/** With an unknown base or an empty diff nothing is excused: "only these changed" would be true of any pattern. */
export function excusedFloors({ base, floors }: Workspace, changes: readonly Change[] | undefined): Floor[] {
  if (!base || !changes?.length) return [];
  return floors.floors.filter(({ entry }) => {
    const skippable = entry.skipWhenOnlyChanged && matcher(entry.skipWhenOnlyChanged);
    return skippable && changes.every(({ path }) => skippable(path));
  });
}

/** Settles the binding and the evidence plan. All that can be refused without running anything is refused here. */
async function prepare(args: EvaluateArguments, { session }: Call) {
  const workspace = await openGoverned(session);
  const { packs, parameters } = args;
  const [source, loaded] = await Promise.all([sourceStateOf(workspace), catalogOf(workspace)]);
  const changes = await sourceChanges(workspace, source);
  const whole =
    args.binding === undefined ? undefined : await readBinding(workspace, args.binding, { packs, parameters });
  const named =
    whole?.spec.packs.map(({ id }) => id) ??
    explainingPacks(loaded, () => (packs ?? []).map((name) => findPack(loaded.catalog, name).pin.id));
  const excused = excusedFloors(workspace, changes).filter((floor) => !named.includes(floor.pack.pin.id));
  // Floors are recorded by full id, so that they resolve the same way among any other packs.
  const entries = workspace.floors.floors
    .slice(0, workspace.policy.gates?.floors?.length ?? 0)
    .filter((floor) => !excused.includes(floor))
    .map(({ entry, pack }) => (entry.use ? { ...entry, use: pack.pin.id } : entry));
  const section = { floors: entries, ceilings: workspace.floors.ceilings };
  const floors: ExpandedFloors = expandFloorPacks(section, loaded.catalog);
  const resolve = (slices: readonly string[]): ResolvedBinding =>
    whole
      ? explainingPacks(loaded, () => resolveAgainst(whole, loaded.catalog, floors))
      : resolveDraft({ packs, parameters, slices }, loaded, floors, session.now());
  const provisional = resolve([]);
  const providers = provisional.binding.spec.metricProviders.map(({ id }) => id);
  // Only pinned providers are read, and a floor's predicate could be true of metrics that are absent.
  const unpinned = [...metricsReadBy(floors.floors.map(({ pack }) => pack)).keys()].filter(
    (id) => !providers.includes(id),
  );
  if (unpinned.length > 0)
    refuse('binding-invalid', `metricProviders must pin ${quoteSome(unpinned)}, which a floor reads.`);
  const asserted =
    args.metrics === undefined ? undefined : await readAssertedMetrics(workspace, args.metrics, provisional);
  const plan = planEvidence(workspace, providers, args);
  requireRunnable(workspace, plan.commands);
  return {
    workspace,
    source,
    changes,
    excused,
    section,
    floors,
    resolve,
    provisional,
    asserted,
    plan,
    named: whole !== undefined,
  };
}

type Prepared = Awaited<ReturnType<typeof prepare>>;

export function sourceChangeFinding(before: SourceState, after: SourceState) {
  const earlier = new Map([...before.files].map(([path, { id }]) => [path, { mode: '', id }]));
  const paths = quoteSome(changesBetween(earlier, after.files, () => true).map(({ path }) => path));
  return hold(
    'source-changed',
    `The source changed while commands ran: ${paths}.`,
    'Evaluate again without editing. If a command writes those files, git-ignore them, or have a person list them as its outputs.',
  );
}

async function runCommands({ workspace, source, plan }: Prepared, approvals: Approvals, call: Call) {
  const touched = plan.commands.length > 0 ? watchProtected(workspace) : () => [];
  const findings = await guardedPathFindings(workspace, source, approvals);
  const runs: CommandRun[] = [];
  for (const name of plan.commands) runs.push(await runCommand(workspace, name, call));
  if (call.signal.aborted) refuse('cancelled', 'The call was cancelled.');
  if (runs.length === 0) return { runs, findings };
  const after = await sourceStateOf(workspace);
  const later = (await guardedPathFindings(workspace, after, approvals)).filter(
    ({ code }) => !findings.some((earlier) => earlier.code === code),
  );
  return {
    runs,
    findings: [
      ...findings,
      ...later,
      ...(after.digest === source.digest ? touched() : [sourceChangeFinding(source, after)]),
    ],
  };
}

async function observe(prepared: Prepared, args: EvaluateArguments, call: Call) {
  const { workspace, source, changes, provisional, asserted, plan, excused, floors } = prepared;
  const approvals = await Approvals.of(workspace);
  const ledger = new Attempts(workspace);
  await ledger.beginRun(attemptKeysOf(provisional, workspace.policy, plan.commands));
  const ran = await runCommands(prepared, approvals, call);
  const {
    collection,
    accesses,
    findings: gathered,
  } = await gatherEvidence(workspace, plan, args, { source, runs: ran.runs }, call);
  const { files } = collection;
  const { metrics, measured } = await deriveMetrics(workspace, {
    resolved: provisional,
    collection,
    changes,
    approvals,
    asserted,
    signal: call.signal,
  });
  const series = Object.values(metrics.providers).flatMap((section) => Object.values(section.metrics));
  const evalSlices = plan.providers.includes('evals/v1')
    ? [...sliceSizes(collection, 'candidate').keys(), ...sliceSizes(collection, 'baseline').keys()]
    : [];
  const slices = sortedSet([...evalSlices, ...series.flatMap(({ bySlice }) => Object.keys(bySlice))]);
  const resolved = prepared.resolve(slices);
  const provenance = provenanceOf(files, { asserted: asserted !== undefined, mapped: plan.mapped });
  const study = await checkPreregistration(workspace, resolved, {
    named: prepared.named,
    accesses,
    excused: excused.length > 0 && plan.providers.length === 0,
  });
  const tries = await countAttempts(ledger, resolved, { metrics, files, approvals });
  const lineages = [...resolved.packs, ...floors.floors.map((floor) => floor.pack)].flatMap((pack) => pack.lineage);
  const packs = [...new Map(lineages.map((pack) => [pack.metadata.id, pack])).values()];
  const declared = packs.flatMap(({ spec }) => Object.values(spec.metrics).map(({ provider }) => provider));
  const findings = [
    ...ran.findings,
    ...study.findings,
    ...lossFindings(measured.losses),
    ...tries.findings,
    ...gathered,
    ...(await staleFindings(workspace, source, changes ?? [], files)),
    ...dataFindings(workspace, resolved, {
      provenance,
      hasEvidence: accesses.length > 0,
      slices,
      withoutIds: measured.withoutIds,
    }),
  ];
  const observed: Observed = {
    format: formatOf('evaluation'),
    context: contextOf(workspace, source),
    evaluatedAt: call.session.now().toISOString(),
    provenance,
    preregistered: study.preregistered,
    binding: resolved.binding,
    packs,
    providers: sortedSet([...plan.providers, ...declared]).flatMap(
      (id) => workspace.providers.get(id)?.descriptor ?? [],
    ),
    floors: prepared.section,
    notApplicable: excused.map(({ pack, entry }) => ({ id: pack.pin.id, digest: digestOf(entry) })),
    evidence: files,
    runs: ran.runs.map((run) => ({ name: run.name, ending: describeEnding(run), ok: run.ok })),
    metrics,
    holdout: study.holdout,
    spendAlpha: workspace.policy.retries === 'spend-alpha',
    attempts: tries.attempts,
    approvals: approvals.used(),
    findings,
  };
  workspace.warnings.unshift(...evidenceWarnings(collection, plan.providers, slices));
  return { observed, measured, chosen: chosenParameters(resolved, floors) };
}

async function complete(prepared: Prepared, args: EvaluateArguments, call: Call) {
  const { workspace, source } = prepared;
  const { observed, measured, chosen } = await observe(prepared, args, call);
  call.progress('Judging the gates');
  const { evaluation, advice, warnings } = await compute('explainEvaluation', observed, isHeavy(observed), call.signal);
  await storeBinding(workspace, evaluation.binding);
  const record = await storeRecord(workspace, 'evaluation', evaluation);
  const names = await storeItemNames(workspace, record.digest, measured);
  await logFailedGates(workspace, source.digest, record.digest, failedGates(evaluation));
  const path = args.export ? exportRecord(workspace, record) : undefined;
  const exportWarnings = args.export ? signerWarnings(workspace, 'evaluation') : [];
  return {
    ...summariseEvaluation(workspace, record, advice, names),
    chosen,
    path,
    warnings: [...warnings, ...exportWarnings, ...workspace.warnings],
  };
}

export async function evaluateWorkspace(args: EvaluateArguments, call: Call) {
  const prepared = await prepare(args, call);
  if (prepared.plan.commands.length === 0) return complete(prepared, args, call);
  // The job may have to wait its turn, so it looks at the workspace again when it starts.
  const result = await asJob(call, ['evaluate', args], async (job) => complete(await prepare(args, job), args, job));
  return (
    result ?? {
      decision: 'HOLD',
      pending: true,
      needsHuman: false,
      counts: { pass: 0, fail: 0, insufficient: 0 },
      gates: [],
      next: [PENDING_ADVICE],
      warnings: [],
    }
  );
}
