import { label } from '../core/text.js';
import { type Judged, type Judging, judgeMeasured } from '../gates/judge.js';
import type { Measurement } from '../gates/metrics.js';
import { settingsOf } from '../gates/settings.js';
import { barOf } from '../gates/statistic.js';
import type { PairedCounts } from '../stats/paired.js';
import { leastInteger } from '../stats/search.js';

type Move = [from: keyof PairedCounts, to: keyof PairedCounts];
const GAINS: Move[] = [
  ['baselineOnly', 'both'],
  ['neither', 'candidateOnly'],
];
const LOSSES: Move[] = [
  ['both', 'baselineOnly'],
  ['candidateOnly', 'neither'],
];

/** Ways to change k of the candidate's outcomes, each with the most that it can change. */
function flipsOf(
  { n, events, paired }: Measurement,
  upward: boolean,
): { most: number; apply(k: number): Measurement }[] {
  if (paired) {
    const moves = upward ? GAINS : LOSSES;
    return [moves, moves.toReversed()].map((order) => ({
      most: order.reduce((sum, [from]) => sum + paired[from], 0),
      apply(k) {
        const cells = { ...paired };
        let left = k;
        for (const [from, to] of order) {
          const moved = Math.min(left, cells[from]);
          [cells[from], cells[to], left] = [cells[from] - moved, cells[to] + moved, left - moved];
        }
        return { n, paired: cells };
      },
    }));
  }
  return n == null || events == null
    ? []
    : [{ most: upward ? n - events : events, apply: (k) => ({ n, events: events + (upward ? k : -k) }) }];
}

/** How near one row is to the other status. Undefined for gates that have no threshold. */
export function marginOf({ row, bound, observation }: Judged, judging: Judging) {
  const { gate } = bound;
  if (gate.kind === 'evidence' || gate.kind === 'predicate' || gate.kind === 'upstream-ceiling') return undefined;
  const bar = barOf(bound);
  const setting =
    settingsOf(gate)[
      gate.kind === 'paired-difference' ? 'marginBps' : gate.kind === 'minimum-n' ? 'minimumN' : 'threshold'
    ];
  const head = {
    gateId: row.gateId,
    ...(row.slice !== null && { slice: label(row.slice) }),
    status: row.status,
    ...(typeof setting !== 'number' && { parameter: setting.param }),
    threshold: bar.value,
  };
  const end = bar.op === 'lte' ? row.statistic?.upperBps : row.statistic?.lowerBps;
  const observed = gate.kind === 'minimum-n' ? row.n : (end ?? row.events ?? observation?.value);
  if (!observation || observed == null || (row.status === 'insufficient' && gate.kind !== 'minimum-n')) return head;

  const passes = row.status === 'pass';
  const step = Number.isInteger(observed) ? 1 : Math.abs(observed) * Number.EPSILON;
  const [lastPassing, stricter] = [bar.op === 'gt' ? observed - step : observed, bar.op === 'lte' ? -step : step];
  const flips = gate.kind === 'minimum-n' ? [] : flipsOf(observation, passes === (bar.op === 'lte'));
  const counts = flips.flatMap(({ most, apply }) => {
    const k = leastInteger(
      1,
      most,
      (tried) => (judgeMeasured(gate, bound, apply(tried), judging).status === 'pass') !== passes,
    );
    return k <= most ? [k] : [];
  });
  // null: no change of outcomes flips it at this sample size.
  return {
    ...head,
    flipsAt: passes ? lastPassing + stricter : lastPassing,
    ...(flips.length > 0 && { itemsToFlip: counts.length > 0 ? Math.min(...counts) : null }),
  };
}
