import { own } from '../core/json.js';
import { plural } from '../core/text.js';
import { evalsProvider } from '../evidence/providers/evals.js';
import { PROVIDERS } from '../evidence/providers/index.js';
import type { Gate } from '../packs/pack.js';
import { metricOf } from '../packs/pack.js';
import { splitMetric, traitsOf } from '../packs/provider.js';
import { countInWords } from '../verdict/count-words.js';
import type { Evaluation } from '../verdict/evaluation.js';
import type { RowView } from '../verdict/rows.js';
import { rowsOf } from '../verdict/rows.js';
import { percent } from '../verdict/sample-advice.js';

const QUANTITIES: Record<string, string> = {
  'paired-pass': 'the change in pass rate',
  'score-difference': 'the improvement in mean score',
  'score-level': 'the mean score, as a share of the top score,',
  'line-coverage-drop': 'the fall in line coverage',
  'p95-latency-ms': 'p95 latency',
  'cost-per-item-usd': 'the cost per item',
  worsening: 'the worsening',
  value: 'the value',
};
const UNITS: Record<string, string> = { 'p95-latency-ms': 'ms', 'cost-per-item-usd': 'USD' };

/** An interval that only holds may be a matter of too few items, which is no failure of the change. */
function resultOf({ status, outcome, lowerBps }: RowView): string {
  if (status === 'pass') return 'passed';
  if (status === 'not-compared') return 'not compared';
  const isThin = lowerBps !== undefined && outcome === 'HOLD';
  return status === 'insufficient' || isThin ? 'not shown' : 'failed';
}

function measuredIn(row: RowView, gate: Gate | undefined): string {
  const full = gate && metricOf(gate);
  const { metric } = splitMetric(full?.name ?? '');
  const quantity = own(QUANTITIES, metric) ?? metric.replaceAll('-', ' ');
  const { n = 0, events, value, threshold, op, lowerBps, upperBps = 0, estimateBps = 0, levelBps = 0 } = row;
  const bound = op === 'lte' ? 'at most' : 'at least';
  if (row.status === 'not-compared') return 'the commit is its own base, so there was no change to look at';
  if (gate?.kind === 'upstream-ceiling')
    return row.because
      ? `Gatewright found: ${row.because}`
      : 'the evidence is fresh, and no guarded file changed without approval';
  if (lowerBps !== undefined)
    return `${quantity} is ${percent(estimateBps)} on ${plural(n, 'item')}, and ${percent(lowerBps)} to ${percent(upperBps)} at ${percent(levelBps)} confidence; the limit is ${percent(threshold ?? 0)}`;
  if (value !== undefined) {
    const unit = (row.now === undefined ? row.unit : row.measuredIn) ?? own(UNITS, metric) ?? '';
    const inUnits = (number: number) => `${Number(number.toPrecision(12))} ${unit}`.trim();
    const show = full && traitsOf(PROVIDERS, full)?.inBps ? percent : inUnits;
    const compared = row.now === undefined ? '' : ` (${inUnits(row.before ?? 0)} before, ${inUnits(row.now)} now)`;
    return `${quantity} is ${show(value)}${compared}; it must be ${bound} ${show(threshold ?? 0)}`;
  }
  if (events !== undefined && row.status !== 'insufficient') {
    const counted = countInWords(metric, events, n) ?? `${events} of ${n} items count as ${quantity}`;
    return threshold ? `${counted}; the limit is ${bound} ${threshold}` : counted;
  }
  if (gate?.kind === 'minimum-n' && n > 0) return `the sample has ${plural(n, 'item')}`;
  return row.reason === 'metric-missing' ? 'it was not measured' : row.reason.replaceAll('-', ' ');
}

const gatesOf = ({ packs }: Evaluation) =>
  new Map(packs.flatMap(({ spec }) => spec.gates).map((gate) => [gate.id, gate]));

/** Each gate's row as a name, a result and a sentence, the worst first. */
export function gatesInWords(evaluation: Evaluation): [name: string, result: string, measured: string][] {
  const gates = gatesOf(evaluation);
  return rowsOf(evaluation, PROVIDERS).map((row) => {
    const measured = measuredIn(row, gates.get(row.gateId));
    return [nameOf(row), resultOf(row), measured.replace(/^(?!p95)./, (first) => first.toUpperCase())];
  });
}

export const GATE_HEAD = ['Gate', 'Result', 'What was measured'];

export const nameOf = ({ gateId, slice, floor }: RowView): string =>
  `${gateId}${slice === undefined ? '' : ` · ${slice}`}${floor ? ' (floor)' : ''}`;

/** What the gates on an eval measured, the worst first. */
export function evalMeasurements(evaluation: Evaluation): string[] {
  const gates = gatesOf(evaluation);
  const rows = rowsOf(evaluation, PROVIDERS).filter(
    ({ gateId, n }) =>
      n && [gates.get(gateId) ?? []].flat().some((gate) => metricOf(gate)?.provider === evalsProvider.id),
  );
  return rows.map((row) => `${nameOf(row)}, ${resultOf(row)}: ${measuredIn(row, gates.get(row.gateId))}.`);
}
