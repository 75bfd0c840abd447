import { severity } from '../core/outcome.js';
import { label, plural, quote } from '../core/text.js';
import type { Judged } from '../gates/judge.js';
import type { GateRow } from '../gates/report.js';
import { reasonsOf } from '../gates/report.js';
import type { Gate } from '../packs/pack.js';
import { isStatistical, metricOf } from '../packs/pack.js';
import type { BuiltIns } from '../packs/provider.js';
import { splitMetric, traitsOf } from '../packs/provider.js';
import { countInWords } from './count-words.js';
import { deriveEvaluation } from './derive.js';
import type { Evaluation, RecordedInputs } from './evaluation.js';
import { isAgentsToMend } from './finding.js';
import { percentBeside, statisticalAdvice } from './sample-advice.js';

/** What would change one gate's row. `metric` lets the caller add the names of the items at fault. */
export interface Advice {
  text: string;
  metric: string | undefined;
}

/** Questions for a person, until whose answer later experiments do not run. */
const STOP_EXPERIMENTS = ['package-not-tested', 'trials-unconfined', 'work-reverted'];
const ADVISED_ROWS = 6;
const THIN_BOOTSTRAP = 1_000;
function adviceFor(judged: Judged, inputs: RecordedInputs, builtIns: BuiltIns): string {
  const { row, bound, observation } = judged;
  const { gate } = bound;
  const [reason] = reasonsOf(row);
  const metric = metricOf(gate);
  const traits = metric && traitsOf(builtIns, metric);
  if (row.status === 'fail' && isStatistical(gate)) return statisticalAdvice(gate, judged, inputs);
  if (row.status === 'fail' && 'threshold' in gate) {
    const { unit = '', compared } = observation ?? {};
    const inUnits = (value: number) => `${value} ${label(unit)}`.trim();
    const show = (value: number) => (traits?.inBps ? percentBeside(value, bound.threshold) : inUnits(value));
    const value = row.events ?? observation?.value ?? 0;
    const { metric: what, name } = splitMetric(metric?.name ?? '');
    const limit = `${gate.threshold.op === 'lte' ? 'at most' : 'at least'} ${show(bound.threshold)}`;
    const counted = countInWords(what, value, row.n ?? 0);
    if (counted) return bound.threshold === 0 ? `${counted}.` : `${counted}, and the limit is ${limit}.`;
    const subject = traits?.averagesRows
      ? `The mean ${what} of ${plural(row.n ?? 0, 'row')}`
      : [name, what].filter(Boolean).join(' ');
    const from = compared ? ` (${inUnits(compared.before)} before, ${inUnits(compared.now)} now)` : '';
    return `${subject} is ${show(value)}${from}, and must be ${limit}.`;
  }
  if (gate.kind === 'evidence')
    return `${reason}: it needs passed, unexpired records of ${gate.evidence.required.map(quote).join(', ')}.`;
  if (reason === 'below-minimum-n' && row.n)
    return `it has ${plural(row.n, 'item')} and needs ${bound.minimumN - row.n} more.`;
  if (gate.kind === 'bootstrap-bound' && reason === 'statistic-invalid' && row.n) {
    return 'no interval can be made. The differences must lie within the bounds; a bootstrap also needs two different values and 5 resamples in each tail. core:evals/mean-score has neither need.';
  }
  if (!metric || row.status === 'fail') return `${reason}. ${label(gate.description ?? '', 200)}`;
  const needs = traits?.needs;
  const files = builtIns.find(({ id }) => id === metric.provider)?.reads ?? `records of ${metric.provider}`;
  return `no data (${reason}). It needs ${files}${row.slice === null ? '' : ' in this slice'}${needs ? `, with ${needs}` : ''}.`;
}

export const worstFirst = <Row extends { outcome: Evaluation['decision']; status: string }>(a: Row, b: Row): number =>
  severity(b.outcome) - severity(a.outcome) || Number(b.status === 'fail') - Number(a.status === 'fail');

/** A gate that counts what a finding names needs no advice of its own, nor does an experiment that a failure cut short. */
function isExplainedElsewhere(row: GateRow, gate: Gate, { findings, report }: Evaluation, builtIns: BuiltIns): boolean {
  const metric = metricOf(gate);
  const traits = metric && traitsOf(builtIns, metric);
  if (row.status === 'fail') return findings.some(({ code }) => traits?.settledBy?.includes(code));
  const hasCause =
    findings.some((found) => isAgentsToMend(found) || STOP_EXPERIMENTS.includes(found.code)) ||
    report.gateEvidence.some(({ status, kind }) => status === 'fail' && kind !== 'upstream-ceiling');
  return traits?.experiment !== undefined && hasCause;
}

/** An evaluation, with what would change its worst rows. */
export interface Judgement {
  evaluation: Evaluation;
  advice: Advice[];
  warnings: string[];
  /** Only a person can move the decision. The record's own field says that one will be needed at some point. */
  needsHuman: boolean;
}

export function explainEvaluation(inputs: RecordedInputs, builtIns: BuiltIns): Judgement {
  const { evaluation, judged } = deriveEvaluation(inputs, builtIns);
  const open = judged
    .filter(
      ({ row, bound }) =>
        row.status !== 'pass' &&
        row.kind !== 'upstream-ceiling' &&
        !isExplainedElsewhere(row, bound.gate, evaluation, builtIns),
    )
    .sort((a, b) => worstFirst(a.row, b.row));
  const advice = open.slice(0, ADVISED_ROWS).map((one): Advice => {
    const { gateId, slice, status } = one.row;
    return {
      text: `${gateId}${slice === null ? '' : ` in ${quote(slice)}`}: ${adviceFor(one, inputs, builtIns)}`,
      metric:
        (status === 'fail' || reasonsOf(one.row)[0] === 'value-unknown') && slice === null
          ? metricOf(one.bound.gate)?.name
          : undefined,
    };
  });
  if (open.length > ADVISED_ROWS)
    advice.push({
      text: `${plural(open.length - ADVISED_ROWS, 'more row')} did not pass; read_report lists them.`,
      metric: undefined,
    });
  const thin = judged.find(({ row }) => row.statistic?.method === 'bootstrap' && (row.n ?? 0) < THIN_BOOTSTRAP);
  const warnings = thin
    ? [
        `${thin.row.gateId}: on ${thin.row.n} values the percentile bootstrap passes bad changes more often than its level says. core:evals/mean-score is valid at every size.`,
      ]
    : [];
  const rerun = Math.max(...inputs.attempts.map((one) => one.rerun ?? 1));
  if (rerun > 1)
    warnings.push(
      `This is result ${rerun} for the same source and number of items. Each is judged at a higher level of confidence, so that trying again does not pay.`,
    );
  const averaged = judged.find(({ row, bound }) => {
    const metric = metricOf(bound.gate);
    return metric && traitsOf(builtIns, metric)?.averagesRows && (row.n ?? 0) > 1;
  });
  if (averaged)
    warnings.push(
      `${averaged.row.gateId} judges the mean of ${averaged.row.n} rows, so one row can be far past the limit. To limit the largest or the sum, use core:numbers/at-most.`,
    );
  // A protected path is for a person at once. Otherwise they are asked only when their answer would decide.
  const { findings } = evaluation;
  const agentHasWork = open.length > 0 || findings.some(isAgentsToMend);
  const needsHuman = findings.some(({ code }) => code === 'protected-path') || (evaluation.needsHuman && !agentHasWork);
  return { evaluation, advice, warnings, needsHuman };
}
