import { currentDigest } from '../../host/git/content-id.js';
import { digestOf } from '../../integrity/digest.js';
import type { GateBinding } from '../../packs/binding.js';
import type { Facts } from '../../verdict/facts.js';
import type { CountedTry } from '../../verdict/rules/attempts.js';
import { triesIn } from '../../verdict/rules/attempts.js';
import type { EvidenceFacts } from '../../verdict/rules/evidence.js';
import { evidenceWarnings } from '../../verdict/rules/evidence.js';
import type { FirstRead, StudyFacts } from '../../verdict/rules/preregistration.js';
import { requireHeldOut } from '../../verdict/rules/preregistration.js';
import type { Call } from '../../workspace/call.js';
import { contextOf, judgedChange } from '../../workspace/context.js';
import { descriptorsOf } from '../../workspace/governance/governance.js';
import type { ItemNames } from '../../workspace/item-names.js';
import { freezeOf } from '../../workspace/ledgers.js';
import { checkoutWarnings } from '../../workspace/scan/protected-paths.js';
import { resultAges } from '../../workspace/scan/result-ages.js';
import { changedElsewhere } from '../../workspace/worktrees.js';
import type { Execution } from './execute.js';
import { measure } from './measure.js';
import type { EvaluationPlan } from './plan.js';
import type { EvidenceRead } from './read-evidence.js';
import { requireUnreadHoldout } from './resolve-binding.js';

export interface Established {
  facts: Facts;
  /** Test names and item ids, which stay out of the record. */
  names: ItemNames;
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

/** Measures the evidence, and looks up what the store and the file system know of it. */
export async function establishFacts(
  plan: EvaluationPlan,
  { watched, attempts, installedElsewhere }: Execution,
  read: EvidenceRead,
  call: Call,
): Promise<Established> {
  const { workspace, source, floors, excused } = plan;
  const { files, partial } = read.collection;
  const { metrics, sample, losses, culprits, warnings } = await measure(plan, read.collection, call.signal);
  const resolved = plan.resolve(sample.slices);
  // A study that is refused costs no attempt.
  const study = await studyOf(plan, resolved.binding, read.accesses);
  const tries: CountedTry[] = [];
  for (const one of triesIn(resolved, metrics, files))
    tries.push({ ...one, attempt: await attempts.numberOf(one.key, one.evidence) });

  const evidence: EvidenceFacts = {
    files,
    partial,
    losses,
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
    runs: read.runs,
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
  return {
    facts,
    names: Object.assign(culprits, ...Object.values(losses)),
    warnings: [
      ...evidenceWarnings(evidence, plan.evidence.providers),
      ...(await checkoutWarnings(workspace, source)),
      ...warnings,
    ],
  };
}
