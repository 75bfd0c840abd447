import { own } from '../../core/json.js';
import { groupBy } from '../../core/order.js';
import { label } from '../../core/text.js';
import { evalsProvider } from '../../evidence/providers/evals.js';
import { PROVIDERS } from '../../evidence/providers/index.js';
import type { SignedRecord } from '../../integrity/signed-record.js';
import { traitsOf } from '../../packs/provider.js';
import { floorsNeedingIntent } from '../../policy/excuses.js';
import type { Judgement } from '../../verdict/advice.js';
import type { Details } from '../../verdict/details.js';
import {
  DIFFERING_CALLS,
  EDITED_SINCE,
  FAILURES,
  FALLS,
  PROOFS,
  RENAMED,
  SHOWN_SURVIVORS,
} from '../../verdict/details.js';
import type { Evaluation } from '../../verdict/evaluation.js';
import { failedGates, passesOn } from '../../verdict/evaluation.js';
import { describeItem, nextSteps, reasonFor } from '../../verdict/next-steps.js';
import { rowsOf } from '../../verdict/rows.js';
import { ANY_GATE } from '../../verdict/rules/release.js';
import { askForApproval } from '../../workspace/approvals.js';
import { describeChange } from '../../workspace/context.js';
import { logVerdict, verdictState } from '../../workspace/history.js';
import { logFailedGates, storeBinding } from '../../workspace/ledgers.js';
import { exportRecord, storeRecord } from '../../workspace/records.js';
import { PENDING_ADVICE } from '../../workspace/running/jobs.js';
import { signerWarnings } from '../../workspace/signers.js';
import { logItems } from '../../workspace/stored/attempted-items.js';
import { storeDetails } from '../../workspace/stored/details.js';
import { storeTestNames } from '../../workspace/stored/test-names.js';
import { wants } from '../experiment/subject.js';
import type { Established } from './establish-facts.js';
import type { EvaluationPlan } from './plan.js';
import { chosenParameters } from './resolve-binding.js';

const SHOWN_GATES = 20;
const SHOWN_TESTS = 6;
const SHOWN_ITEMS = 3;

function summarise(
  { digest, body: evaluation }: SignedRecord<Evaluation>,
  needsHuman: boolean,
  details: Details,
  excuses: boolean,
) {
  const { decision, intent, provenance, preregistered, report, findings, attempts, trials } = evaluation;
  const rows = rowsOf(evaluation, PROVIDERS);
  const count = (status: string) => rows.filter((row) => row.status === status).length;
  const namesIn = (key: string) =>
    own(details, key)
      ?.slice(0, SHOWN_TESTS)
      .map(({ name }) => label(name, 200));
  const itemsIn = (key: string) => {
    const items = own(details, key) ?? [];
    return items.length > 0 ? items.slice(0, SHOWN_ITEMS).map((item) => describeItem(item, 400)) : undefined;
  };
  return {
    decision,
    report: digest,
    uri: `gatewright://reports/${digest}`,
    binding: report.binding.digest,
    intent,
    provenance,
    needsHuman,
    preregistered,
    attempt: attempts.length > 0 ? Math.max(...attempts.map(({ attempt }) => attempt)) : undefined,
    counts: { pass: count('pass'), fail: count('fail'), insufficient: count('insufficient') },
    gates: rows.slice(0, SHOWN_GATES),
    failures: own(details, FAILURES)
      ?.filter(({ note }) => !(note && excuses))
      .slice(0, SHOWN_TESTS)
      .map(({ name, place, text = '', note }) => ({
        test: label(name, 200),
        at: place && label(place),
        message: label(text, 400),
        note,
      })),
    provingTests: namesIn(PROOFS),
    renamedTests: namesIn(RENAMED),
    differingCalls: itemsIn(DIFFERING_CALLS),
    fallenItems: itemsIn(FALLS),
    minorSurvivors: itemsIn(SHOWN_SURVIVORS),
    editedSincePromote: itemsIn(EDITED_SINCE),
    trials:
      trials &&
      [
        ...groupBy(trials, ({ name, cached }) =>
          cached ? `${name} (cached)` : name.replace(/^(probe|strength) .*/s, '$1'),
        ).keys(),
      ].join(', '),
    confinement: evaluation.confinement,
    notChecked: evaluation.notChecked,
    findings: findings.map(({ code }) => code),
    notApplicable: evaluation.notApplicable.map(({ id }) => id),
    approvals: evaluation.approvals,
  };
}

function intentWarnings(
  { awaitingIntent, args: { intent }, workspace }: EvaluationPlan,
  { change, packs }: Evaluation,
): string[] {
  if (awaitingIntent.length > 0 && change?.count)
    return [
      `No intent was stated, so ${awaitingIntent.map(({ pack }) => pack.pin.id).join(', ')} did not apply. Pass "intent": fix, feature or refactor.`,
    ];
  const isRead = packs.some(({ spec }) =>
    Object.entries(spec.metrics).some(
      ([name, { provider }]) => traitsOf(workspace.builtIns, { provider, name })?.experiment === 'proof',
    ),
  );
  return intent && !isRead && floorsNeedingIntent(workspace.floors, workspace.builtIns).length === 0
    ? ['The intent is recorded, but no gate tests it. A person can add core:tests/proven to the floors.']
    : [];
}

const NO_COMMAND =
  'The policy names no command, so nothing was run. A person adds the test command under "commands" and evidence.tests.run.';
const NOTHING_TO_JUDGE = 'Nothing differs from the base, so there was no change to judge.';

export const PENDING_REPLY = {
  decision: 'HOLD',
  pending: true,
  needsHuman: false,
  counts: { pass: 0, fail: 0, insufficient: 0 },
  gates: [],
  next: [PENDING_ADVICE],
  warnings: [],
};

/** Signs and stores an evaluation, and words the reply. */
export async function publish(plan: EvaluationPlan, established: Established, judgement: Judgement) {
  const { workspace, source, args } = plan;
  const { evaluation, needsHuman, warnings } = judgement;
  await storeBinding(workspace, evaluation.binding);
  const record = await storeRecord(workspace, 'evaluation', evaluation);
  const details = await storeDetails(workspace, record.digest, established.details);
  if (evaluation.decision === 'PROMOTE') await storeTestNames(workspace, record.digest, established.tests);
  if (established.items) await logItems(workspace, established.items, passesOn(evaluation, evalsProvider.id));
  const hiddenFailed = established.facts.experiments.hidden?.failed;
  await logFailedGates(workspace, source.digest, record.digest, [
    ...failedGates(evaluation),
    ...(hiddenFailed ? [ANY_GATE] : []),
  ]);
  const exportWarnings = args.export ? signerWarnings(workspace, 'evaluation') : [];
  const hasNothing = workspace.digest !== null && !workspace.policy.commands && evaluation.evidence.length === 0;
  const next = [
    ...(hasNothing && evaluation.decision === 'HOLD' && !workspace.policy.evidence ? [NO_COMMAND] : []),
    ...nextSteps(judgement, details, established.explained),
    ...(needsHuman ? [askForApproval(workspace, record.digest)] : []),
  ];
  const excused = (!wants(plan, 'tests-failed') && established.excusedFailures) || undefined;
  const { before, after } = established.facts.watched;
  await logVerdict(workspace, source, {
    report: record.digest,
    at: evaluation.evaluatedAt,
    decision: evaluation.decision,
    needsHuman,
    intent: evaluation.intent,
    commit: workspace.head && workspace.head.slice(0, 12) + (source.dirty ? ' with edits' : ''),
    reason: reasonFor(evaluation),
    next,
    state: await verdictState(workspace, source, {
      guarded: after?.guarded ?? before,
      approvals: plan.approvals,
      intent: evaluation.intent,
    }),
  });
  return {
    ...summarise(record, needsHuman, details, excused !== undefined),
    tests: established.counts && { ...established.counts, excused },
    probes: established.probes,
    comparison: established.comparison,
    next,
    ...describeChange(workspace, established.facts.change),
    chosen: chosenParameters(established.facts.resolved),
    ...(args.export && exportRecord(workspace, record)),
    warnings: [
      ...(plan.changes?.length === 0 && plan.evidence.commands.length > 0 && evaluation.decision === 'PROMOTE'
        ? [NOTHING_TO_JUDGE]
        : []),
      ...warnings,
      ...intentWarnings(plan, evaluation),
      ...exportWarnings,
      ...established.warnings,
      ...workspace.warnings,
    ],
  };
}
