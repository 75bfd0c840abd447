import { mapValues, own } from '../../core/json.js';
import { groupBy } from '../../core/order.js';
import type { Collection } from '../../evidence/collection.js';
import { CULPRITS_KEPT, type Measured } from '../../evidence/provider.js';
import { testTables } from '../../evidence/providers/tests.js';
import type { TestNames } from '../../evidence/tables/tests.js';
import { testNamesOf } from '../../evidence/tables/tests.js';
import { type Observed, observe } from '../../experiments/conductor.js';
import { seriesOf } from '../../gates/metrics.js';
import { currentDigest } from '../../host/git/content-id.js';
import { digestOf } from '../../integrity/digest.js';
import type { GateBinding } from '../../packs/binding.js';
import { derivesIntent } from '../../policy/intent.js';
import type { Details, Item } from '../../verdict/details.js';
import { AGENT_REASON, CHANGED_FILES, FAILURES, named } from '../../verdict/details.js';
import type { Facts } from '../../verdict/facts.js';
import type { CountedTry } from '../../verdict/rules/attempts.js';
import { triesIn } from '../../verdict/rules/attempts.js';
import type { EvidenceFacts } from '../../verdict/rules/evidence.js';
import { evidenceWarnings } from '../../verdict/rules/evidence.js';
import type { FirstRead, StudyFacts } from '../../verdict/rules/preregistration.js';
import { requireHeldOut } from '../../verdict/rules/preregistration.js';
import { runFindings } from '../../verdict/rules/runs.js';
import type { Call } from '../../workspace/call.js';
import { contextOf, judgedChange } from '../../workspace/context.js';
import { descriptorsOf } from '../../workspace/governance/governance.js';
import { freezeOf } from '../../workspace/ledgers.js';
import type { CommandRun } from '../../workspace/running/commands.js';
import { withoutFolders } from '../../workspace/running/output.js';
import { checkoutWarnings } from '../../workspace/scan/protected-paths.js';
import { resultAges } from '../../workspace/scan/result-ages.js';
import { changedElsewhere } from '../../workspace/worktrees.js';
import { wants } from '../experiment/subject.js';
import type { Execution } from './execute.js';
import { measure } from './measure.js';
import type { EvaluationPlan } from './plan.js';
import type { EvidenceRead } from './read-evidence.js';
import type { RunRead } from './read-runs.js';
import { requireUnreadHoldout } from './resolve-binding.js';

export interface Established {
  facts: Facts;
  details: Details;
  tests: TestNames;
  items: Measured['items'];
  /** Undefined where no test results were read. */
  counts: Record<'passed' | 'failed' | 'skipped', number> | undefined;
  excusedFailures: number | undefined;
  probes: Observed['probes'];
  comparison: Observed['comparison'];
  /** The commands whose failure the failed tests explain. */
  explained: string[];
  warnings: string[];
}

async function studyOf(
  { workspace, args }: EvaluationPlan,
  binding: GateBinding,
  accesses: FirstRead[],
): Promise<StudyFacts> {
  const freeze = args.binding === undefined ? undefined : await freezeOf(workspace, digestOf(binding));
  const study: StudyFacts = { freeze, accesses, changedHoldout: [] };
  requireHeldOut(binding, study);
  await requireUnreadHoldout(workspace, freeze?.holdout ?? [], freeze);
  for (const { path, digest } of freeze?.holdout ?? [])
    if ((await currentDigest(workspace.root, path)) !== digest) study.changedHoldout.push(path);
  return study;
}

/** Under `core:tests/no-new-failures` the gate, and not the exit, says whether the failures count. */
const failsAsOnBase = (plan: EvaluationPlan, run: CommandRun | undefined, { base, excusedFailures }: Observed) =>
  run !== undefined &&
  Boolean(excusedFailures) &&
  wants(plan, 'tests-newly-failed') &&
  [run.exitCode, 0].includes(own(base?.run.exits, run.name) ?? null);

/** The failed tests, with those that the change brought first. */
function failureItems(collection: Collection, { base }: Observed): Item[] {
  const items: Item[] = [];
  for (const [key, { failure }] of collection.tables(testTables).candidate.named)
    if (failure)
      items.push({
        name: failure.name,
        place: failure.place,
        text: withoutFolders(failure.message),
        diff: failure.lines?.map(withoutFolders),
        note: base?.notes.get(key),
      });
  return items.sort((a, b) => Number(a.note !== undefined) - Number(b.note !== undefined)).slice(0, CULPRITS_KEPT);
}

/** What each command that went wrong printed, under the finding or the metric that tells of it. */
function runDetails(runs: readonly RunRead[]): Details {
  const keyOfRun = (run: RunRead) => runFindings(run)[0]?.code ?? (run.ok ? '' : 'commands-failed');
  const groups = [...groupBy(runs, keyOfRun)].filter(([key]) => key !== '');
  return Object.fromEntries(
    groups.map(([key, group]) => [key, group.map(({ name, explanation }) => ({ name, text: explanation }))]),
  );
}

/** Measures the evidence, and looks up what the store and the file system know of it. */
export async function establishFacts(
  plan: EvaluationPlan,
  { watched, attempts, installedElsewhere, experimented, runs: finished }: Execution,
  read: EvidenceRead,
  call: Call,
): Promise<Established> {
  const { workspace, source, floors, excused, awaitingIntent } = plan;
  const { files } = read.collection;
  const { answers, trials, confinement, hiddenAttempt: attempt } = experimented;
  const observed = observe(answers, plan.approvals, source.digest);
  const hidden = attempt === undefined ? undefined : { failed: 0, total: 0, ...observed.hidden, attempt };
  const { metrics, sample, losses, culprits, warnings, unitsOf, questions, items } = await measure(
    plan,
    read,
    observed,
    call.signal,
  );
  const resolved = plan.resolve(sample.slices);
  // A study that is refused costs no attempt.
  const study = await studyOf(plan, resolved.binding, read.accesses);
  const tries: CountedTry[] = [];
  for (const { metric, ...one } of triesIn(resolved, metrics, files)) {
    const units = workspace.policy.retries === 'sequential' ? unitsOf(metric) : undefined;
    const sampled = `${source.digest} ${one.key} ${seriesOf(metrics, metric)?.pooled?.n}`;
    const rerun = workspace.policy.retries ? undefined : await attempts.rerunOf(sampled, one.evidence);
    tries.push({
      ...one,
      rerun,
      attempt: await attempts.numberOf(one.key, one.evidence, units),
      sequential: units && true,
    });
  }
  const evidence: EvidenceFacts = {
    files,
    partial: read.collection.incomplete(),
    losses,
    questions,
    absent: read.absent,
    named: read.named,
    ages: await resultAges(workspace, source, plan.changes ?? [], files),
    asserted: plan.asserted !== undefined,
    mapped: plan.evidence.mapped,
  };
  const facts: Facts = {
    policy: workspace.policy,
    context: contextOf(workspace, source),
    now: call.session.now().toISOString(),
    bundleProviders: descriptorsOf(workspace.providers),
    checkout: {
      toFetch: workspace.toFetch,
      changedElsewhere: await changedElsewhere(workspace, plan.changes, call),
      installedElsewhere,
    },
    change: judgedChange(workspace, plan.changes),
    runs: read.runs.map((run, at) => ({
      ...run,
      judgedByGate: run.judgedByGate || (run.reportedFailures && failsAsOnBase(plan, finished[at], observed)),
    })),
    experiments: {
      intent: plan.intent ?? (derivesIntent(workspace.policy) ? observed.intent : undefined),
      items: observed.items,
      doubts: observed.doubts,
      hidden,
      trials,
      confinement,
      notChecked: observed.notChecked,
    },
    awaitingIntent,
    resolved,
    floors,
    excused,
    watched,
    evidence,
    metrics,
    sample,
    study,
    tries,
  };
  const {
    total,
    passed = 0,
    failed = 0,
    errored = 0,
    skipped = 0,
  } = read.collection.tables(testTables).candidate.totals;
  return {
    facts,
    items,
    counts: total ? { passed, failed: failed + errored, skipped } : undefined,
    details: {
      ...culprits,
      ...mapValues(Object.assign({}, ...Object.values(losses)), named),
      ...questions,
      ...observed.details,
      ...observed.items,
      ...runDetails(read.runs),
      [FAILURES]: failureItems(read.collection, observed),
      [AGENT_REASON]: named(plan.args.reason ? [plan.args.reason] : []),
      // An approval is of this report, and a later one shows which files differ from it.
      [CHANGED_FILES]: (plan.changes ?? [])
        .slice(0, CULPRITS_KEPT)
        .map(({ path, after = 'absent' }) => ({ name: path, version: after })),
    },
    tests: testNamesOf(read.collection.tables(testTables).candidate),
    excusedFailures: observed.excusedFailures,
    probes: observed.probes,
    comparison: observed.comparison,
    explained: read.runs.filter(({ reportedFailures }) => reportedFailures).map(({ name }) => name),
    warnings: [
      ...evidenceWarnings(evidence, plan.evidence.providers),
      ...(await checkoutWarnings(workspace, source)),
      ...warnings,
      ...observed.warnings,
    ],
  };
}
