// Error rates that need more than one row of the main table: growing samples, slices, and Gaffke's bound on skewed scores.
import {
  boundedMeanInterval,
  clopperPearsonInterval,
  pairedBinaryDifferenceInterval,
  spentLevel,
} from '../dist/index.js';
import { anyOf, binomial, critical, percent } from './error-rates.mjs';
import { range } from './workbench.mjs';

const LEVEL = 9_500;
const LOOKS = range(20, (at) => 50 * (at + 1));
const ATTEMPTS = range(15, (at) => at + 1);

const table = (header, rows) =>
  console.log(`\n${[header, header.map(() => '---'), ...rows].map((cells) => `| ${cells.join(' | ')} |`).join('\n')}`);

/** Mulberry32, so that the simulations give the same figures everywhere. */
function seeded(seed) {
  let state = seed;
  return () => {
    state = (state + 0x6d2b79f5) | 0;
    let mixed = Math.imul(state ^ (state >>> 15), state | 1);
    mixed ^= mixed + Math.imul(mixed ^ (mixed >>> 7), mixed | 61);
    return ((mixed ^ (mixed >>> 14)) >>> 0) / 2 ** 32;
  };
}

const ones = (events, n) => new Array(n).fill(0).fill(1, 0, events);

/** The chance that some look passes, where `needed` has the least passing count at each. */
function chanceAtSomeLook(rate, needed) {
  const step = binomial(50, rate);
  let open = [1];
  for (const least of needed) {
    const next = new Array(open.length + 50).fill(0);
    for (const [before, mass] of open.entries())
      for (const [more, chance] of step.entries()) next[before + more] += mass * chance;
    open = next.slice(0, least);
  }
  return 1 - open.reduce((sum, mass) => sum + mass, 0);
}

function growingSamples() {
  const sequential = ATTEMPTS.map((attempt) =>
    LOOKS.map((n) => {
      const rule = { levelBps: spentLevel(LEVEL, attempt), method: 'mixture' };
      return critical(n, (events) => boundedMeanInterval({ values: ones(events, n), ...rule }).lowerBps >= 9_000);
    }),
  );
  const spending = LOOKS.slice(0, ATTEMPTS.length).map((n, at) =>
    critical(
      n,
      (events) => clopperPearsonInterval({ events, n, levelBps: spentLevel(LEVEL, at + 1) }).lowerBps >= 9_000,
    ),
  );
  const powers = (needed) => [0.94, 0.93, 0.9].map((rate) => percent(chanceAtSomeLook(rate, needed)));
  const restarted = anyOf(sequential.map((needed) => chanceAtSomeLook(0.9, needed)));
  table(
    ['`retries`', 'Passes a true 94%', 'Passes a true 93%', 'False PROMOTE', 'With every restart'],
    [
      ['`spend-alpha`', ...powers(spending), 'Each look is one'],
      ['`sequential`', ...powers(sequential[0]), percent(restarted)],
    ],
  );
}

/** Ten slices of 100 items, where `drops` gives the true fall of each slice's pass rate. */
function slicedRun(random, drops) {
  const tango = (counts, levelBps) => pairedBinaryDifferenceInterval({ counts, levelBps, method: 'tango' });
  const slices = drops.map((drop) => {
    const draws = range(100, random);
    const gained = Math.max(0, 0.025 - drop / 2);
    const lost = gained + drop;
    return { b: draws.filter((x) => x < gained).length, c: draws.filter((x) => x > 1 - lost).length, n: 100 };
  });
  const sum = (key) => slices.reduce((total, slice) => total + slice[key], 0);
  const totalPasses = tango({ b: sum('b'), c: sum('c'), n: sum('n') }, LEVEL).lowerBps >= -250;
  const shownWorse = slices.some((slice) => tango(slice, 10_000 - (10_000 - LEVEL) / slices.length).upperBps < 0);
  return [totalPasses, totalPasses && !shownWorse, slices.every((slice) => tango(slice, LEVEL).lowerBps >= -500)];
}

function slices() {
  const RUNS = 10_000;
  const truths = {
    'Nothing changed': range(10, () => 0),
    'Every slice fell 2.5 points': range(10, () => 0.025),
    'One slice fell 20 points, and the rest rose 2': range(10, (at) => (at === 0 ? 0.2 : -0.02)),
  };
  const random = seeded(19);
  table(
    ['Chance of PROMOTE', '`no-regression`', '`no-slice-regression`', '`no-regression-by-slice`'],
    Object.entries(truths).map(([truth, drops]) => {
      const runs = range(RUNS, () => slicedRun(random, drops));
      return [truth, ...range(3, (pack) => percent(runs.filter((run) => run[pack]).length / RUNS))];
    }),
  );
}

const gaffkeLimit = (values) => boundedMeanInterval({ values, levelBps: LEVEL }).lower;

/** The worst chance that the limit is above the mean, over scores of 0, `middle` and 1 with chances in steps of 2%. */
function worstOfThreePoints(n, middle) {
  const limits = range(n + 1, (tops) =>
    range(n - tops + 1, (middles) => gaffkeLimit(ones(tops, n).fill(middle, tops, tops + middles))),
  );
  const errorAt = (top, mid) =>
    binomial(n, top).reduce((sum, mass, tops) => {
      const rest = binomial(n - tops, mid / (1 - top));
      return (
        sum +
        mass * rest.reduce((inner, chance, middles) => inner + chance * (limits[tops][middles] > top + mid * middle), 0)
      );
    }, 0);
  return Math.max(...range(50, (top) => range(51 - top, (mid) => errorAt(top / 50, mid / 50))).flat());
}

const SKEWED = {
  'Piled near 1 (u to the power 0.1)': { mean: 1 / 1.1, draw: (random) => random() ** 0.1 },
  'Piled near 0 (u to the power 8)': { mean: 1 / 9, draw: (random) => random() ** 8 },
  'From 0.9 to 1, with 2% zeros': { mean: 0.98 * 0.95, draw: (random) => (random() < 0.02 ? 0 : 0.9 + random() / 10) },
};

function gaffkeCoverage() {
  const RUNS = 2_000;
  const SIZES = [10, 50, 200];
  const random = seeded(19);
  const enumerated = SIZES.map((n) =>
    percent(Math.max(...[0.1, 0.5, 0.9].map((middle) => worstOfThreePoints(n, middle)))),
  );
  const simulated = Object.entries(SKEWED).map(([name, { mean, draw }]) => [
    name,
    ...SIZES.map((n) =>
      percent(
        range(RUNS, () => gaffkeLimit(range(n, () => draw(random)))).filter((limit) => limit > mean).length / RUNS,
      ),
    ),
  ]);
  table(
    ["Gaffke's lower limit is above the true mean", ...SIZES.map((n) => `n = ${n}`)],
    [['Three values, the worst mixture (exact)', ...enumerated], ...simulated],
  );
}

export function errorStudies() {
  growingSamples();
  slices();
  gaffkeCoverage();
}
