import { plural } from '../core/text.js';
import type { Judged } from '../gates/judge.js';
import { attemptKey } from '../gates/judge.js';
import type { Measurement } from '../gates/metrics.js';
import { reasonsOf } from '../gates/report.js';
import type { Bar } from '../gates/statistic.js';
import { barOf, cautiousEnd, clears, estimate, valuesOf } from '../gates/statistic.js';
import { hasSplit } from '../packs/binding.js';
import type { StatisticalGate } from '../packs/pack.js';
import type { Histogram } from '../stats/betting.js';
import { sizeOf } from '../stats/betting.js';
import { HIGHEST_LEVEL, spentLevel } from '../stats/interval.js';
import { zOf } from '../stats/normal.js';
import { pairedSampleSize, singleSampleSize } from '../stats/sample-size.js';
import { leastByDoubling, leastInteger } from '../stats/search.js';
import type { RecordedInputs } from './evaluation.js';

export const percent = (bps: number): string => `${Number((bps / 100).toFixed(2))}%`;

/** With more digits where two would make a value look equal to a limit that it differs from. */
export const percentBeside = (bps: number, limit: number): string =>
  percent(bps) === percent(limit) ? `${Number((bps / 100).toFixed(6))}%` : percent(bps);

/** The normal quantile of 80%. */
const Z_OF_POWER = 0.8416;
/** Nobody grows a sample further than this. */
const MOST_ITEMS = 200_000;
const BENCHMARKS = ['swebench', 'lm-eval', 'helm'];

/** How the next, larger sample would be judged. */
interface NextLook {
  levelBps: number;
  anytime: boolean;
}

/** The same values, `times` as often. */
function scaled(gate: StatisticalGate, seen: Measurement, times: number): Measurement {
  const histogram = (valuesOf(gate, seen)?.histogram ?? []).map(([value, count]): [number, number] => [
    value,
    Math.max(1, Math.round(count * times)),
  ]);
  return { n: sizeOf(histogram), histogram, rates: histogram };
}

/** The standard deviation. */
function spreadOf(histogram: Histogram): number {
  const meanOf = (power: number) =>
    histogram.reduce((sum, [value, count]) => sum + value ** power * count, 0) / sizeOf(histogram);
  return Math.sqrt(Math.max(0, meanOf(2) - meanOf(1) ** 2));
}

/** The sample that passes if the observed rates are the true ones: four times in five. */
function sampleNeeded(
  gate: StatisticalGate,
  bar: Bar,
  seen: Measurement,
  { levelBps, anytime }: NextLook,
): number | undefined {
  const n = seen.n ?? 0;
  if (gate.kind === 'interval-bound' && seen.events != null) {
    const side = (bps: number) => (bar.op === 'lte' ? 10_000 - bps : bps);
    return singleSampleSize({
      thresholdBps: side(bar.value),
      expectedBps: side((seen.events * 10_000) / n),
      levelBps,
      method: anytime ? 'mixture' : undefined,
    })?.n;
  }
  if (seen.paired && !anytime) {
    const { candidateOnly, baselineOnly } = seen.paired;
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
  const unsampled: StatisticalGate =
    gate.kind === 'bootstrap-bound' && gate.statistic.resamples
      ? { ...gate, statistic: { ...gate.statistic, method: 'gaffke' } }
      : gate;
  const spreadBps = spreadOf(valuesOf(gate, seen)?.histogram ?? []) * 10_000;
  const tenths = leastByDoubling(1, 100_000, (more) => {
    const sample = scaled(gate, seen, 1 + more / 10);
    // A new sample's mean falls short of the true one by more than this one time in five.
    const slack = (Z_OF_POWER * spreadBps) / Math.sqrt(sample.n ?? 1);
    const harder = { ...bar, value: bar.value + (bar.op === 'lte' ? -slack : slack) };
    return passes(unsampled, harder, sample, { levelBps, anytime });
  });
  return tenths && Math.ceil(n * (1 + tenths / 10));
}

function passes(gate: StatisticalGate, bar: Bar, measurement: Measurement, { levelBps, anytime }: NextLook): boolean {
  const interval = estimate(gate, measurement, levelBps, anytime);
  return typeof interval !== 'string' && clears(bar, cautiousEnd(bar, interval));
}

/** The same items with `k` more of them going well, where outcomes are counted. */
function improved({ n, events, paired }: Measurement, bar: Bar, k: number): Measurement | undefined {
  if (paired) {
    const regained = Math.min(k, paired.baselineOnly);
    const gained = Math.min(k - regained, paired.neither);
    return {
      n,
      paired: {
        both: paired.both + regained,
        baselineOnly: paired.baselineOnly - regained,
        candidateOnly: paired.candidateOnly + gained,
        neither: paired.neither - gained,
      },
    };
  }
  return events == null
    ? undefined
    : { n, events: bar.op === 'lte' ? Math.max(0, events - k) : Math.min(n ?? 0, events + k) };
}

function flawless(gate: StatisticalGate, bar: Bar, n: number): Measurement {
  if (gate.kind === 'paired-difference')
    return { n, paired: { both: n, candidateOnly: 0, baselineOnly: 0, neither: 0 } };
  return gate.kind === 'interval-bound' ? { n, events: bar.op === 'lte' ? 0 : n } : { n, histogram: [[0, n]] };
}

/** Why no item can be added to the sample, if none can. */
function whyFixed(gate: StatisticalGate, { evidence, binding }: RecordedInputs): string | undefined {
  const files = evidence.filter(({ provider }) => provider === gate.metric.provider);
  if (hasSplit(binding)) return 'The held-out set is frozen';
  if (files.some(({ format }) => BENCHMARKS.includes(format))) return 'A benchmark has a fixed set of items';
  const isPinned = gate.kind !== 'interval-bound' && files.some(({ origin }) => origin === 'trusted-commit');
  return isPinned ? 'Only items of the pinned baseline pair, and only a person can add to it' : undefined;
}

/** What would change a statistical row that did not pass. */
export function statisticalAdvice(
  gate: StatisticalGate,
  { row, bound, observation = {} }: Judged,
  inputs: RecordedInputs,
): string {
  const bar = barOf(bound);
  const { lowerBps = 0, upperBps = 0, estimateBps = 0, levelBps = bound.levelBps, method } = row.statistic ?? {};
  const n = row.n ?? 0;
  const found = `${percent(estimateBps)} on ${plural(n, 'item')} gives ${percent(lowerBps)} to ${percent(upperBps)}, against ${percent(bar.value)}`;
  if (reasonsOf(row).includes('refuted'))
    return `${found}. The whole interval is on the failing side: fix or revert the change.`;
  if (reasonsOf(row).includes('errored-items-decide'))
    return `${found}. It would pass but for errored or missing items: fix those and run again.`;

  const anytime = method === 'mixture';
  const passesWith = (k: number) => {
    const better = improved(observation, bar, k);
    return better !== undefined && passes(gate, bar, better, { levelBps, anytime });
  };
  const fixes = leastInteger(1, n, passesWith);
  const mend = fixes <= n ? ` It would pass if ${fixes} more of these items did.` : '';
  if (!clears(bar, estimateBps) || estimateBps === bar.value)
    return `${found}. More items will not help at this rate; the results themselves must improve.${mend}`;

  // A larger sample is a new attempt, which spend-alpha judges at a stricter level. One that only grows is not.
  const attempt = inputs.attempts.find(({ key }) => key === attemptKey(gate))?.attempt ?? 0;
  const next = {
    anytime,
    levelBps: inputs.spendAlpha && !anytime ? spentLevel(bound.levelBps, attempt + 1) : levelBps,
  };
  const fixed =
    whyFixed(gate, inputs) ?? (next.levelBps > HIGHEST_LEVEL ? 'No error rate is left for another attempt' : undefined);
  const needed = fixed ? undefined : sampleNeeded(gate, bar, observation, next);
  const more =
    needed !== undefined && needed <= MOST_ITEMS
      ? `About ${Math.max(needed - n, Math.ceil(n / 20))} more items like these would settle it${anytime ? ', added to these rows as they are' : ' (plan_sample_size tells more)'}.`
      : `${fixed ?? 'The result is very near the limit'}, so more items will not help.${mend || ' A person can choose a wider margin or another pack.'}`;
  const best = estimate(gate, flawless(gate, bar, n), levelBps, anytime);
  if (typeof best === 'string' || clears(bar, cautiousEnd(bar, best))) return `${found}. ${more}`;
  const instead =
    row.slice === null
      ? 'For a small fixed set use core:evals/no-new-failures.'
      : 'Or have a person list the slice under the floor\'s "except", or use core:evals/no-slice-regression.';
  return `${found}. ${row.slice === null ? 'The sample' : 'This slice'} is too small to pass even with no failure. ${more} ${instead}`;
}
