import { own } from '../../core/json.js';
import { quote } from '../../core/text.js';
import type { SignedRecord } from '../../integrity/signed-record.js';
import type { Advice, Judgement } from '../../verdict/advice.js';
import type { Evaluation } from '../../verdict/evaluation.js';
import { failedGates } from '../../verdict/evaluation.js';
import { rowsOf } from '../../verdict/rows.js';
import { approvalAdvice } from '../../workspace/approvals.js';
import { describeChange } from '../../workspace/context.js';
import type { ItemNames } from '../../workspace/item-names.js';
import { storeItemNames } from '../../workspace/item-names.js';
import { logFailedGates, storeBinding } from '../../workspace/ledgers.js';
import { exportRecord, storeRecord } from '../../workspace/records.js';
import { PENDING_ADVICE } from '../../workspace/running/jobs.js';
import { signerWarnings } from '../../workspace/signers.js';
import type { Workspace } from '../../workspace/workspace.js';
import type { Established } from './establish-facts.js';
import type { EvaluationPlan } from './plan.js';
import { chosenParameters } from './resolve-binding.js';

const SHOWN_GATES = 20;
const NAMED_BYTES = 2_400;

function listNames(names: readonly string[] = [], most: number): string {
  const shown: string[] = [];
  for (const name of names.slice(0, most)) if (shown.join().length < NAMED_BYTES) shown.push(quote(name));
  return names.length === 0
    ? ''
    : ` See ${shown.join(', ')}${names.length > shown.length ? ' and more (read_report with section "items")' : ''}.`;
}

function summarise(
  workspace: Workspace,
  { digest, body: evaluation }: SignedRecord<Evaluation>,
  advice: readonly Advice[],
  names: ItemNames,
) {
  const { decision, provenance, needsHuman, preregistered, report, findings, attempts } = evaluation;
  const rows = rowsOf(evaluation);
  const count = (status: string) => rows.filter((row) => row.status === status).length;
  const next = [
    ...findings.map(({ code, message, remedy }) => `${message}${listNames(own(names, code), 40)} ${remedy}`),
    ...advice.map(({ text, metric }) => text + listNames(own(names, metric ?? ''), 5)),
    // Last, since a failed gate is the agent's to fix before a person's time is taken.
    ...(needsHuman ? [approvalAdvice(workspace, digest)] : []),
  ];
  if (report.ceilings.bindingCeiling !== 'PROMOTE')
    next.push(`The binding's ceiling is ${report.ceilings.bindingCeiling}, so no evidence can give a better decision.`);
  if (decision !== 'PROMOTE' && next.length === 0)
    next.push(
      'No gate over evidence passed. Name packs and the result files that they read; inspect_evidence says which packs fit a file.',
    );
  return {
    decision,
    report: digest,
    uri: `gatewright://reports/${digest}`,
    binding: report.binding.digest,
    provenance,
    needsHuman,
    preregistered,
    attempt: attempts.length > 0 ? Math.max(...attempts.map(({ attempt }) => attempt)) : undefined,
    counts: { pass: count('pass'), fail: count('fail'), insufficient: count('insufficient') },
    gates: rows.slice(0, SHOWN_GATES),
    findings: findings.map(({ code }) => code),
    notApplicable: evaluation.notApplicable.map(({ id }) => id),
    approvals: evaluation.approvals,
    next,
  };
}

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
export async function publish(
  { workspace, source, args }: EvaluationPlan,
  established: Established,
  { evaluation, advice, warnings }: Judgement,
) {
  await storeBinding(workspace, evaluation.binding);
  const record = await storeRecord(workspace, 'evaluation', evaluation);
  const names = await storeItemNames(workspace, record.digest, established.names);
  await logFailedGates(workspace, source.digest, record.digest, failedGates(evaluation));
  const exportWarnings = args.export ? signerWarnings(workspace, 'evaluation') : [];
  return {
    ...summarise(workspace, record, advice, names),
    ...describeChange(workspace, established.facts.change),
    chosen: chosenParameters(established.facts.resolved),
    path: args.export ? exportRecord(workspace, record) : undefined,
    warnings: [...warnings, ...exportWarnings, ...established.warnings, ...workspace.warnings],
  };
}
