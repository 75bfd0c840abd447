import { sortBy } from '../core/order.js';
import type { Metrics } from '../gates/metrics.js';
import { formatOf } from '../integrity/signed-record.js';
import type { Floor, ProjectFloors } from '../packs/floors.js';
import type { Provider } from '../packs/provider.js';
import type { ResolvedBinding } from '../packs/resolve.js';
import { excuseOf } from '../policy/excuses.js';
import type { Policy } from '../policy/policy.js';
import { spendsAlpha } from '../policy/policy.js';
import type { Approvals } from './approvals.js';
import type { RecordedInputs } from './evaluation.js';
import type { Finding } from './finding.js';
import { finding } from './finding.js';
import type { JudgedChange, RecordContext } from './record-context.js';
import type { CountedTry } from './rules/attempts.js';
import { attemptFindings, recordedAttempts } from './rules/attempts.js';
import type { CheckoutFacts } from './rules/checkout.js';
import { checkoutFindings } from './rules/checkout.js';
import type { EvidenceFacts } from './rules/evidence.js';
import { fileFindings, lossFindings, provenanceFindings, provenanceOf, questionFindings } from './rules/evidence.js';
import type { ExperimentFacts } from './rules/experiments.js';
import { experimentFindings } from './rules/experiments.js';
import type { Watched } from './rules/guarded-paths.js';
import { guardedFindings } from './rules/guarded-paths.js';
import type { StudyFacts } from './rules/preregistration.js';
import { holdoutOf, isPreregistered, studyFindings } from './rules/preregistration.js';
import type { RunFacts } from './rules/runs.js';
import { runFindings } from './rules/runs.js';
import type { SampleFacts } from './rules/samples.js';
import { sampleFindings } from './rules/samples.js';

/** All that the server established for one evaluation. Nothing in it is a judgement. */
export interface Facts {
  policy: Policy;
  context: RecordContext;
  now: string;
  resolved: ResolvedBinding;
  /** The floors that apply, as the record names them. */
  floors: ProjectFloors;
  /** The floors that their own skip rules excused. */
  excused: readonly Floor[];
  /** The providers of the policy's bundles. */
  bundleProviders: readonly Provider[];
  checkout: CheckoutFacts;
  change: JudgedChange;
  watched: Watched;
  runs: RunFacts[];
  evidence: EvidenceFacts;
  metrics: Metrics;
  sample: SampleFacts;
  study: StudyFacts;
  tries: CountedTry[];
  experiments: ExperimentFacts;
  /** The floors that do not apply only because no intent was stated. */
  awaitingIntent: readonly Floor[];
}

/** Every trust rule of an evaluation, in the order that its findings are shown. */
export function findingsIn(facts: Facts, approvals: Approvals): Finding[] {
  const { policy, resolved, evidence } = facts;
  const nothingToRead = facts.excused.length > 0 && resolved.binding.spec.metricProviders.length === 0;
  return [
    ...checkoutFindings(facts.checkout),
    ...guardedFindings(facts.watched, approvals),
    ...studyFindings(facts.study, policy.preregistration === 'required' && !nothingToRead),
    ...lossFindings(evidence),
    ...questionFindings(evidence),
    ...(spendsAlpha(policy) ? attemptFindings(facts.tries, approvals) : []),
    ...facts.runs.flatMap(runFindings),
    ...fileFindings(evidence),
    ...experimentFindings(facts.experiments, policy.intent === 'required' && facts.change.count > 0 && !nothingToRead),
    // Skip rules can excuse every floor. Saying nothing of one's intent cannot.
    ...(facts.awaitingIntent.length > 0 && resolved.binding.spec.metricProviders.length === 0
      ? [finding('intent-missing', undefined)]
      : []),
    ...provenanceFindings(evidence, policy.provenance),
    ...sampleFindings(resolved, facts.sample),
  ];
}

/** What the record keeps of the facts: enough to derive the decision again with nothing else at hand. */
export function recordedInputs(facts: Facts, approvals: Approvals): RecordedInputs {
  const { policy, resolved, evidence, study, now } = facts;
  const { binding } = resolved;
  const findings = findingsIn(facts, approvals);
  const lineages = [...resolved.packs, ...(resolved.floors?.floors ?? []).map(({ pack }) => pack)].flatMap(
    (pack) => pack.lineage,
  );
  const packs = [...new Map(lineages.map((pack) => [pack.metadata.id, pack])).values()];
  const needed = new Set([
    ...binding.spec.metricProviders.map(({ id }) => id),
    ...packs.flatMap(({ spec }) => Object.values(spec.metrics).map(({ provider }) => provider)),
  ]);
  const spendAlpha = spendsAlpha(policy);
  return {
    format: formatOf('evaluation'),
    context: facts.context,
    change: facts.change,
    intent: facts.experiments.intent,
    ...(facts.experiments.trials.length > 0 && {
      trials: facts.experiments.trials,
      confinement: facts.experiments.confinement,
    }),
    notChecked: facts.experiments.notChecked?.length ? facts.experiments.notChecked : undefined,
    evaluatedAt: now,
    provenance: provenanceOf(evidence),
    preregistered: isPreregistered(study),
    binding,
    packs,
    providers: sortBy(
      facts.bundleProviders.filter(({ id }) => needed.has(id)),
      ({ id }) => id,
    ),
    floors: facts.floors,
    notApplicable: [...facts.excused, ...facts.awaitingIntent].map(excuseOf),
    evidence: evidence.files,
    runs: facts.runs.map(({ name, ending, ok }) => ({ name, ending, ok })),
    metrics: facts.metrics,
    holdout: holdoutOf(binding, study, now),
    spendAlpha,
    attempts: recordedAttempts(facts.tries, spendAlpha),
    approvals: approvals.used(),
    findings,
  };
}
