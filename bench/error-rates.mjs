// Exact enumeration of outcomes, judged by the library's own intervals with each shipped pack's defaults.
import { readFileSync } from 'node:fs';
import { parse } from 'yaml';
import {
  boundedMeanInterval,
  clopperPearsonInterval,
  pairedBinaryDifferenceInterval,
  pairedMeanDifferenceBetting,
  spentLevel,
} from '../dist/index.js';
import { range } from './workbench.mjs';

const SIZES = [20, 50, 200, 1_000];
const DISCORDANCE = [0.05, 0.1, 0.2, 0.3];
const TRIES = 20;

export const percent = (chance) => `${(chance * 100).toFixed(1)}%`;
export const anyOf = (chances) => 1 - chances.reduce((none, chance) => none * (1 - chance), 1);

export function binomial(n, p) {
  if (p <= 0 || p >= 1) return range(n + 1, (k) => Number(k === (p <= 0 ? 0 : n)));
  let log = n * Math.log1p(-p);
  return range(n + 1, (k) => {
    const mass = Math.exp(log);
    log += Math.log(((n - k) / (k + 1)) * (p / (1 - p)));
    return mass;
  });
}

/** The least count in [0, most] that passes, or most + 1. */
export function critical(most, passes) {
  let [low, high] = [0, most + 1];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (passes(middle)) high = middle;
    else low = middle + 1;
  }
  return low;
}

const tail = (n, p, from) =>
  binomial(n, p)
    .slice(from)
    .reduce((sum, mass) => sum + mass, 0);

/** A rule maps n and a level to its chance of passing, given the truth. A level of undefined means the naive rule. */
const single = (limit) => (n, levelBps) => {
  const needed = critical(n, (events) =>
    levelBps ? clopperPearsonInterval({ events, n, levelBps }).lowerBps >= limit : events * 10_000 >= limit * n,
  );
  return (truth) => tail(n, truth, needed);
};

const paired = (lowerBps) => (limit) => (n, levelBps) => {
  const known = new Map();
  const needed = (d) =>
    known.get(d) ??
    known
      .set(
        d,
        critical(d, (b) => (levelBps ? lowerBps(b, d - b, n, levelBps) >= limit : (2 * b - d) * 10_000 >= limit * n)),
      )
      .get(d);
  return (truth, discordance) =>
    binomial(n, discordance).reduce(
      (sum, mass, d) =>
        mass < 1e-9 ? sum : sum + mass * tail(d, (discordance + truth) / (2 * discordance), needed(d)),
      0,
    );
};

const tango = paired(
  (b, c, n, levelBps) => pairedBinaryDifferenceInterval({ counts: { b, c, n }, levelBps, method: 'tango' }).lowerBps,
);
// Scores of 0 or 1 have the widest spread that bounded scores can.
const differencesOf = (b, c, n) =>
  new Array(n)
    .fill(0)
    .fill(1, 0, b)
    .fill(-1, b, b + c);
const betting = paired(
  (b, c, n, levelBps) => pairedMeanDifferenceBetting({ differences: differencesOf(b, c, n), levelBps }).lowerBps,
);
const gaffke = paired(
  (b, c, n, levelBps) => boundedMeanInterval({ values: differencesOf(b, c, n), bounds: [-1, 1], levelBps }).lowerBps,
);

const PACKS = [
  ['pass-rate', 'minPassRateBps', single],
  ['pass-rate-by-slice', 'minSlicePassRateBps', single],
  ['no-regression', 'marginBps', tango],
  ['no-regression-by-slice', 'sliceMarginBps', tango],
  ['mean-score', 'scoreMarginBps', gaffke],
  ['score', 'scoreMarginBps', betting],
];

export function errorRates() {
  console.log(
    '\n| Pack | n | False PROMOTE | In 20 tries | In 20, spend-alpha | Power | Power, spend-alpha | Naive: false | Naive: in 20 | Naive: power |',
  );
  console.log(`|${'---|'.repeat(10)}`);
  for (const [name, parameter, ruleFor] of PACKS) {
    const { parameters } = parse(readFileSync(`gate-packs/evals/${name}.gatepack.yaml`, 'utf8')).spec;
    const [limit, level] = [parameters[parameter].default, parameters.levelBps.default];
    const [bad, good] = [limit / 10_000, ruleFor === single ? limit / 10_000 + 0.07 : 0];
    for (const n of SIZES) {
      const [plain, naive] = [level, undefined].map((levelBps) => ruleFor(limit)(n, levelBps));
      const spent = range(TRIES, (at) => spentLevel(level, at + 1))
        .filter((levelBps) => levelBps <= 9_998)
        .map((levelBps) => ruleFor(limit)(n, levelBps));
      const worst = (rules) =>
        Math.max(...DISCORDANCE.map((discordance) => anyOf(rules.map((rule) => rule(bad, discordance)))));
      const retried = (rule) => anyOf(new Array(TRIES).fill(worst([rule])));
      const cells = [
        worst([plain]),
        retried(plain),
        worst(spent),
        plain(good, 0.05),
        spent[0](good, 0.05),
        worst([naive]),
        retried(naive),
        naive(good, 0.05),
      ];
      console.log(
        `| ${name} | ${n} | ${cells.map((chance, at) => percent(chance) + ((at === 0 || at === 2) && chance > 0.03 ? ' **over 3%**' : '')).join(' | ')} |`,
      );
    }
  }
}
