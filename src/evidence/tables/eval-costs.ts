import type { Observation } from '../../gates/metrics.js';
import { nearestRank } from '../../stats/quantile.js';
import type { EvalEvidence } from './eval-units.js';
import { ABSENT, ERRORED, type ItemSide } from './items.js';

// Latency and cost. Neither is a sample statistic here: each is a value that is compared with a limit.

/** Twelve digits drop the rounding error of a sum, which would fail a cost exactly at its limit. */
const tidy = (value: number) => Number(value.toPrecision(12));

/** Over calls, not items. It is unknown if a call that did not error has no latency, or if errored ones reach the rank. */
export function p95Latency(side: ItemSide, indexes: Uint32Array): Observation {
  const wanted = new Uint8Array(side.states.length);
  let rows = 0;
  for (const index of indexes) {
    wanted[index] = 1;
    rows += side.repeatsAt(index).rows;
  }
  const { size, items, latencies } = side.calls;
  const values = latencies
    .subarray(0, size)
    .filter((_, at) => wanted[items[at] ?? 0] === 1)
    .sort();
  const value = values.length === rows && rows > 0 ? nearestRank(values, 95) : Infinity;
  return { n: rows, value: Number.isFinite(value) ? value : null };
}

/** The mean over items. It is unknown if an item that did not error lacks the number. */
export function meanOver(
  side: ItemSide,
  indexes: Uint32Array,
  numberAt: (index: number) => number | undefined,
): Observation {
  const values: number[] = [];
  for (const index of indexes) {
    const value = numberAt(index);
    if (value !== undefined) values.push(value);
    else if (side.stateAt(index) !== ERRORED) return { n: indexes.length, value: null };
  }
  const sum = Float64Array.from(values)
    .sort()
    .reduce((total, value) => total + value, 0);
  return { n: values.length, value: values.length > 0 ? tidy(sum / values.length) : null };
}

export const costPerItem = (side: ItemSide, indexes: Uint32Array): Observation =>
  meanOver(side, indexes, (index) => side.costs.at(index));

/** Stands for any rise from a baseline of 0. */
const FROM_NOTHING_BPS = 1e9;

/** How much worse a number is than its baseline, in basis points of the baseline. */
export function worsening(now: number, before: number, higherIsBetter = false): number {
  const loss = higherIsBetter ? before - now : now - before;
  if (before === 0) return Math.sign(loss) * FROM_NOTHING_BPS + 0;
  return Number(((loss / Math.abs(before)) * 10_000).toPrecision(9)) + 0;
}

/**
 * Compares a measure on the items that both sides have. A call that errored may have cost little and ended early, or may
 * have timed out, so the worse of the comparisons with and without such items stands.
 */
export function againstBaseline(measure: (side: ItemSide, indexes: Uint32Array) => Observation, unit: string) {
  return ({ candidate, baseline }: EvalEvidence, indexes: Uint32Array): Observation => {
    const shared = indexes.filter(
      (index) => candidate.stateAt(index) !== ABSENT && baseline.stateAt(index) !== ERRORED,
    );
    const answered = shared.filter((index) => candidate.stateAt(index) !== ERRORED);
    const compare = (items: Uint32Array) => {
      const now = measure(candidate, items).value;
      const before = measure(baseline, items).value;
      return now == null || before == null ? undefined : { value: worsening(now, before), compared: { now, before } };
    };
    const all = compare(shared);
    const withoutErrors = answered.length === shared.length ? all : compare(answered);
    if (!all || !withoutErrors || answered.length * 2 <= shared.length) return { n: shared.length, value: null };
    return { n: shared.length, unit, ...(withoutErrors.value > all.value ? withoutErrors : all) };
  };
}
