import { severity } from '../core/outcome.js';
import { label, plural, quote } from '../core/text.js';
import { type Judged, type Judging, levelFor } from '../gates/judge.js';
import { histogramIn, type Measurement } from '../gates/metrics.js';
import type { GateRow } from '../gates/report.js';
import { reasonsOf } from '../gates/report.js';
import { type Bar, barOf, cautiousEnd, clears, estimate } from '../gates/statistic.js';
import type { Gate } from '../packs/pack.js';
import { isStatistical, metricOf, type StatisticalGate } from '../packs/pack.js';
import type { BuiltIns } from '../packs/provider.js';
import { traitsOf } from '../packs/provider.js';
import { zOf } from '../stats/normal.js';
import { pairedSampleSize, singleSampleSize } from '../stats/sample-size.js';
import { leastByDoubling } from '../stats/search.js';
import { deriveEvaluation } from './derive.js';
import type { Evaluation, RecordedInputs } from './evaluation.js';
import { isAgentsToMend } from './finding.js';

/** What would change one gate's row. `metric` lets the caller add the names of the items at fault. */
export interface Advice {
  text: string;
  metric: string | undefined;
}

const ADVISED_ROWS = 6;
/** The normal quantile of 80%. */
const Z_OF_POWER = 0.8416;
const THIN_BOOTSTRAP = 1_000;
export const percent = (bps: number): string => `${Number((bps / 100).toFixed(2))}%`;

/** The sample that passes four times in five if the observed rates are the true ones. */
function sampleNeeded(gate: StatisticalGate, bar: Bar, seen: Measurement, levelBps: number): number | undefined {
  const n = seen.n ?? 0;
  if (gate.kind === 'interval-bound') {
    const side = (bps: number) => (bar.op === 'lte' ? 10_000 - bps : bps);
    return singleSampleSize({
      thresholdBps: side(bar.value),
      expectedBps: side(((seen.events ?? 0) * 10_000) / n),
      levelBps,
    })?.n;
  }
  if (gate.kind === 'paired-difference') {
    const { candidateOnly = 0, baselineOnly = 0 } = seen.paired ?? {};
    const inBps = (count: number) => (count * 10_000) / n;
    const marginBps = Math.max(-9_999, Math.min(9_999, bar.value));
    const plan = {
      marginBps,
      discordantBps: inBps(candidateOnly + baselineOnly),
      differenceBps: inBps(candidateOnly - baselineOnly),
      levelBps,
    };
    // Exact enumeration is slow for large samples, where the normal approximation is as good.
    const gap = (plan.differenceBps - marginBps) / 10_000;
    const approximate = Math.ceil(
      ((zOf(levelBps) + Z_OF_POWER) ** 2 * (plan.discordantBps / 10_000 - (plan.differenceBps / 10_000) ** 2)) /
        gap ** 2,
    );
    return approximate > 1_000 ? approximate : pairedSampleSize(plan)?.n;
  }
  const betting = { ...gate, statistic: { ...gate.statistic, method: 'betting' as const } };
  const histogram = histogramIn(seen) ?? [];
  const times = leastByDoubling(1, 100_000, (tenths) => {
    const scaled = histogram.map(([value, count]): [number, number] => [
      value,
      Math.max(1, Math.round(count * (1 + tenths / 10))),
    ]);
    const interval = estimate(
      betting,
      { n: scaled.reduce((sum, [, count]) => sum + count, 0), histogram: scaled },
      levelBps,
    );
    return typeof interval !== 'string' && clears(bar, cautiousEnd(bar, interval));
  });
  return times && Math.ceil(n * (1 + times / 10));
}

function perfect(gate: StatisticalGate, bar: Bar, n: number): Measurement {
  if (gate.kind === 'paired-difference')
    return { n, paired: { both: n, candidateOnly: 0, baselineOnly: 0, neither: 0 } };
  return gate.kind === 'interval-bound' ? { n, events: bar.op === 'lte' ? 0 : n } : { n, histogram: [[0, n]] };
}

function statisticalAdvice(
  gate: StatisticalGate,
  { row, bound, observation = {} }: Judged,
  next: Judging['attempts'],
): string {
  const bar = barOf(bound);
  const levelBps = levelFor(gate, bound.levelBps, next);
  const { lowerBps = 0, upperBps = 0, estimateBps = 0 } = row.statistic ?? {};
  const n = row.n ?? 0;
  const found = `${percent(estimateBps)} on ${plural(n, 'item')} gives ${percent(lowerBps)} to ${percent(upperBps)}, against ${percent(bar.value)}`;
  if (reasonsOf(row).includes('refuted'))
    return `${found}. The whole interval is on the failing side: fix or revert the change.`;
  if (reasonsOf(row).includes('errored-items-decide'))
    return `${found}. It would pass but for errored or missing items: fix those and run again.`;
  if (!clears(bar, estimateBps) || estimateBps === bar.value)
    return `${found}. More items will not help at this rate; the results themselves must improve.`;
  const needed = sampleNeeded(gate, bar, observation, levelBps);
  const more =
    needed === undefined
      ? 'The result is so near the limit that more items will not help.'
      : `About ${Math.max(needed - n, Math.ceil(n / 20))} more items like these would settle it (plan_sample_size tells more).`;
  const best = estimate(gate, perfect(gate, bar, n), row.statistic?.levelBps ?? levelBps);
  if (typeof best === 'string' || clears(bar, cautiousEnd(bar, best))) return `${found}. ${more}`;
  const instead =
    row.slice === null
      ? 'For a small fixed set use core:evals/no-new-failures.'
      : 'Or have a person list the slice under the floor\'s "except", and guard it with core:evals/no-new-failures.';
  return `${found}. ${row.slice === null ? 'The sample' : 'This slice'} is too small to pass even with no failure. ${more} ${instead}`;
}

function adviceFor(judged: Judged, next: Judging['attempts'], builtIns: BuiltIns): string {
  const { row, bound, observation } = judged;
  const { gate } = bound;
  const [reason] = reasonsOf(row);
  const metric = metricOf(gate);
  const traits = metric && traitsOf(builtIns, metric);
  if (row.status === 'fail' && isStatistical(gate)) return statisticalAdvice(gate, judged, next);
  if (row.status === 'fail' && 'threshold' in gate) {
    const show = (value: number) => (traits?.inBps ? percent(value) : String(value));
    return `${metric?.name} is ${show(row.events ?? observation?.value ?? 0)}, and must be ${gate.threshold.op === 'lte' ? 'at most' : 'at least'} ${show(bound.threshold)}.`;
  }
  if (gate.kind === 'evidence')
    return `${reason}: it needs passed, unexpired records of ${gate.evidence.required.map(quote).join(', ')}.`;
  if (reason === 'below-minimum-n' && row.n)
    return `it has ${plural(row.n, 'item')} and needs ${bound.minimumN - row.n} more.`;
  if (gate.kind === 'bootstrap-bound' && reason === 'statistic-invalid' && row.n) {
    return 'no interval can be made. The differences must lie within the bounds; a bootstrap also needs two different values and 5 resamples in each tail. core:evals/score has neither need.';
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
    findings.some(isAgentsToMend) ||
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
  // A larger sample is a new attempt, which spend-alpha judges at a stricter level.
  const next = Object.fromEntries(
    inputs.spendAlpha ? inputs.attempts.map(({ key, attempt }) => [key, attempt + 1]) : [],
  );
  const advice = open.slice(0, ADVISED_ROWS).map((one): Advice => {
    const { gateId, slice, status } = one.row;
    return {
      text: `${gateId}${slice === null ? '' : ` in ${quote(slice)}`}: ${adviceFor(one, next, builtIns)}`,
      metric: status === 'fail' && slice === null ? metricOf(one.bound.gate)?.name : undefined,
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
        `${thin.row.gateId}: on ${thin.row.n} values the percentile bootstrap passes bad changes more often than its level says. core:evals/score is valid at every size.`,
      ]
    : [];
  // A protected path is for a person at once. Otherwise they are asked only when their answer would decide.
  const { findings } = evaluation;
  const agentHasWork = open.length > 0 || findings.some(isAgentsToMend);
  const needsHuman = findings.some(({ code }) => code === 'protected-path') || (evaluation.needsHuman && !agentHasWork);
  return { evaluation, advice, warnings, needsHuman };
}
