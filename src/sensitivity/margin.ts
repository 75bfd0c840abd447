import { own } from '../core/json.js';
import { label } from '../core/text.js';
import { type Judged, type Judging, judgeMeasured } from '../gates/judge.js';
import type { Measurement } from '../gates/metrics.js';
import { type Bar, barOf } from '../gates/statistic.js';
import type { NumberName } from '../packs/gate-numbers.js';
import { numberProblem, numbersOf, valueProblem } from '../packs/gate-numbers.js';
import type { Gate } from '../packs/pack.js';
import { looksForHarm } from '../packs/pack.js';
import type { BuiltIns } from '../packs/provider.js';
import { splitMetric, traitsOf } from '../packs/provider.js';
import type { ResolvedBinding } from '../packs/resolve.js';
import type { PairedCounts } from '../stats/paired.js';
import { leastInteger } from '../stats/search.js';
import { countInWords } from '../verdict/count-words.js';
import { percentBeside } from '../verdict/sample-advice.js';

/** The gate kinds whose bar is not their threshold. */
const BAR_NAMES: Partial<Record<Gate['kind'], NumberName>> = {
  'paired-difference': 'marginBps',
  'minimum-n': 'minimumN',
};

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
          cells[from] -= moved;
          cells[to] += moved;
          left -= moved;
        }
        return { n, paired: cells };
      },
    }));
  }
  return n == null || events == null
    ? []
    : [{ most: upward ? n - events : events, apply: (k) => ({ n, events: events + (upward ? k : -k) }) }];
}

/** Without the last digits, which are the noise of binary fractions. */
const tidy = (number: number) => Number(number.toPrecision(14)) + 0;

/** A fractional threshold moves in steps of its own last digit, or finer where that is over a tenth of what was observed. */
function decimalsFor(threshold: number, observed: number): number {
  const [digits = '', exponent = '0'] = threshold.toExponential().split('e');
  const written = (digits.split('.')[1]?.length ?? 0) - Number(exponent);
  const needed = observed === 0 ? 0 : 1 - Math.floor(Math.log10(Math.abs(observed)));
  return Math.max(0, written, Math.min(needed, 100));
}

/** The nearest threshold that gives the other status. */
function flipPoint({ op, value }: Bar, observed: number, passes: boolean, whole: boolean): number {
  const scale = whole ? 1 : 10 ** decimalsFor(value, observed);
  const steps = tidy(observed * scale);
  if (op === 'lte') return tidy((Math.ceil(steps) - Number(passes)) / scale);
  if (op === 'gt') return tidy((steps - Number(!passes)) / scale);
  return tidy((Math.floor(steps) + Number(passes)) / scale);
}

/** How far a row is from its limit, in words. */
function headroomOf(
  { op, value }: Bar,
  observed: number,
  passes: boolean,
  unit: { inBps: boolean; name: string },
  counted: string | undefined,
): string {
  const show = (number: number) => (unit.inBps ? percentBeside(number, value) : `${tidy(number)} ${unit.name}`.trim());
  const distance = Math.abs(value - observed);
  const gap = unit.inBps ? `${percentBeside(distance, 0).slice(0, -1)} points` : show(distance);
  const limit = `${op === 'lte' ? 'at most' : 'at least'} ${show(value)}`;
  const subject = counted ? `${counted}, which` : show(observed);
  if (!passes) return `${subject} misses the limit of ${limit} by ${gap}.`;
  return `${subject} meets the limit of ${limit} with ${distance === 0 ? 'nothing' : gap} to spare.`;
}

/** How near one row is to the other status. Undefined for gates that have no threshold. */
export function marginOf(
  { row, bound, observation }: Judged,
  judging: Judging,
  packs: ResolvedBinding['packs'],
  builtIns: BuiltIns,
) {
  const { gate } = bound;
  if (gate.kind === 'evidence' || gate.kind === 'predicate' || gate.kind === 'upstream-ceiling') return undefined;
  const bar = barOf(bound);
  const name = BAR_NAMES[gate.kind] ?? 'threshold';
  const number = numbersOf(gate)[name];
  const head = {
    gateId: row.gateId,
    ...(row.slice !== null && { slice: label(row.slice) }),
    status: row.status,
    ...(typeof number !== 'number' && { parameter: number.param }),
    threshold: bar.value,
  };
  const end = bar.op === 'lte' || looksForHarm(gate) ? row.statistic?.upperBps : row.statistic?.lowerBps;
  const observed = gate.kind === 'minimum-n' ? row.n : (end ?? row.events ?? observation?.value);
  if (!observation || observed == null || (row.status === 'insufficient' && gate.kind !== 'minimum-n')) return head;

  const passes = row.status === 'pass';
  const declared = packs.find(({ pin }) => pin.id === bound.packId)?.pack.spec.parameters;
  const type = (typeof number === 'number' ? undefined : own(declared, number.param)?.type) ?? 'value';
  const point = flipPoint(bar, observed, passes, gate.kind !== 'value-threshold' || type !== 'value');
  const countable = gate.kind !== 'minimum-n' && gate.kind !== 'value-threshold';
  const flips = countable ? flipsOf(observation, passes === (bar.op === 'lte')) : [];
  const counts = flips.flatMap(({ most, apply }) => {
    const k = leastInteger(
      1,
      most,
      (tried) => (judgeMeasured(gate, bound, apply(tried), judging).status === 'pass') !== passes,
    );
    return k <= most ? [k] : [];
  });
  const unit = {
    inBps: end != null || traitsOf(builtIns, gate.metric)?.inBps === true,
    name: label(observation.unit ?? ''),
  };
  const isCount = gate.kind === 'count-max' || gate.kind === 'count-min';
  const counted = isCount ? countInWords(splitMetric(gate.metric.name).metric, observed, row.n ?? 0) : undefined;
  // null: no allowed threshold flips it, or no change of outcomes does at this sample size.
  return {
    ...head,
    observed: tidy(observed),
    headroom: headroomOf(bar, observed, passes, unit, counted),
    flipsAt: (valueProblem(type, point) ?? numberProblem(gate, name, point)) ? null : point,
    ...(flips.length > 0 && { itemsToFlip: counts.length > 0 ? Math.min(...counts) : null }),
  };
}
