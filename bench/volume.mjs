import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { boundedMeanInterval, pairedMeanDifferenceBootstrap } from '../dist/index.js';
import { ensure, lines, MAIN, print, printRatio, race, range, runNode, workspace } from './workbench.mjs';

const BARE_LOOP = `const tally = new Map(); let rest = '';
for await (const chunk of (await import('node:fs')).createReadStream(process.argv[1], 'utf8')) {
  const lines = (rest + chunk).split('\\n'); rest = lines.pop();
  for (const line of lines) {
    const row = JSON.parse(line); let counts = tally.get(row.slice);
    if (!counts) tally.set(row.slice, (counts = [0, 0]));
    counts[0]++; if (row.passed) counts[1]++;
  }
}
console.log(tally.size);`;

/** A whole CLI process that must judge `n` items. It keeps the highest peak memory seen. */
function evaluating(place, n, ...args) {
  const job = () => {
    const { stdout, stderr, peakMiB } = runNode([MAIN, 'evaluate', '--json', ...place.flags, ...args]);
    ensure(stdout && JSON.parse(stdout).gates.some((gate) => gate.n === n), stderr);
    job.peak = Math.max(job.peak ?? 0, peakMiB);
  };
  return job;
}

export async function rows() {
  const place = workspace();
  const make = (count, every) => lines(count, (at) => ({ id: at, slice: `s${at % 50}`, passed: at % every > 0 }));
  place.write({
    'out/large.jsonl': make(1_000_000, 23),
    'out/shuffled.jsonl': lines(1_000_000, (at) => ({
      id: (at * 7919) % 1_000_000,
      slice: `s${at % 50}`,
      passed: at % 23 > 0,
    })),
    'out/old.jsonl': make(1_000_000, 19),
    'out/small.jsonl': make(100_000, 23),
  });
  const packs = ['--pack', 'core:evals/pass-rate', 'core:evals/pass-rate-by-slice'];
  const large = evaluating(place, 20_000, ...packs, '--evidence', 'out/large.jsonl');
  const paired = evaluating(
    place,
    1_000_000,
    '--pack',
    'core:evals/no-regression',
    '--evidence',
    'out/large.jsonl',
    '--baseline',
    'out/old.jsonl',
  );
  const loop = () =>
    ensure(
      runNode(['--input-type=module', '-e', BARE_LOOP, join(place.root, 'out/large.jsonl')]).stdout.includes('50'),
      'loop',
    );
  const [ours, bare, small, both, shuffled] = await race(
    7,
    large,
    loop,
    evaluating(place, 2_000, ...packs, '--evidence', 'out/small.jsonl'),
    paired,
    evaluating(place, 20_000, ...packs, '--evidence', 'out/shuffled.jsonl'),
  );
  printRatio('1,000,000 JSONL rows in 50 slices, whole process, against a parse-and-tally loop', ours, bare, 2.25);
  printRatio('The same with the ids in no order', shuffled, bare, 2.25);
  print('Its peak memory', large.peak, 200, ' MiB');
  printRatio('The same against 100,000 rows', ours, small, 12);
  print(
    '1,000,000 pairs, against the loop over two files',
    both / (2 * bare),
    undefined,
    'x',
    `${both.toFixed(0)} ms, ${paired.peak} MiB`,
  );
}

export async function junit() {
  const place = workspace();
  const output = 'a line that the test printed\n'.repeat(31);
  const make = (count) =>
    `<testsuite name="all">${range(count, (at) => `<testcase classname="module.Class${at % 500}" name="test_${at}"><system-out>${output}</system-out></testcase>\n`).join('')}</testsuite>`;
  place.write({ 'out/large.xml': make(102_000), 'out/small.xml': make(10_200) });
  const job = (n, path) => evaluating(place, n, '--pack', 'core:tests/passing', '--evidence', path);
  const [large, small] = [job(102_000, 'out/large.xml'), job(10_200, 'out/small.xml')];
  const [slow, quick] = await race(1, large, small);
  print(
    '100 MB of JUnit XML, against 10 MB',
    slow / quick,
    12,
    'x',
    `${slow.toFixed(0)} ms and ${large.peak} MiB against ${quick.toFixed(0)} ms and ${small.peak} MiB`,
  );
}

function bareBootstrap(values, seed, resamples) {
  const n = values.length;
  const limit = n * Math.floor(2 ** 32 / n);
  const means = new Float64Array(resamples);
  let state = seed;
  for (let resample = 0; resample < resamples; resample++) {
    let sum = 0;
    for (let drawn = 0; drawn < n; ) {
      state = (state + 0x6d2b79f5) | 0;
      let mixed = Math.imul(state ^ (state >>> 15), state | 1);
      mixed ^= mixed + Math.imul(mixed ^ (mixed >>> 7), mixed | 61);
      const draw = (mixed ^ (mixed >>> 14)) >>> 0;
      if (draw < limit) {
        sum += values[draw % n];
        drawn++;
      }
    }
    means[resample] = sum / n;
  }
  return means.sort();
}

export async function bootstrap() {
  const differences = range(10_000, (at) => Math.round(Math.sin(at) * 400) / 1000);
  let [interval, means] = [];
  const [ours, bare] = await race(
    3,
    () => {
      interval = pairedMeanDifferenceBootstrap({ differences, levelBps: 9500, seed: 7, resamples: 10_000 });
    },
    () => {
      means = bareBootstrap(Float64Array.from(differences), 7, 10_000);
    },
  );
  ensure(interval.lower === means[249] && interval.upper === means[9_750], 'identical output');
  printRatio(
    'Bootstrap, 10,000 values by 10,000 resamples, against an inlined loop with the same output',
    ours,
    bare,
    1,
  );

  const metric = { provider: 'evals/v1', name: 'score-difference' };
  const statistic = { kind: 'bootstrap-bound', bound: 'lower', levelBps: 9500, seed: 7, resamples: 10_000 };
  const gate = {
    id: 'resampled',
    kind: 'bootstrap-bound',
    metric,
    statistic,
    threshold: { op: 'gte', value: -250 },
    scope: { mode: 'all' },
    direction: 'higher-is-stricter',
    onFail: 'HOLD',
  };
  const spec = { metrics: { [metric.name]: { provider: metric.provider, kind: 'differences' } }, gates: [gate] };
  const place = workspace({
    'gate-packs/a.gatepack.json': {
      apiVersion: 'gates.aiwg.io/v1alpha1',
      kind: 'GatePack',
      metadata: { id: 'project:a', version: '1.0.0', description: '' },
      spec,
    },
  });
  print(
    'Slowest ping while the server runs that bootstrap',
    await slowestPing(place, 'project:a', differences),
    200,
    ' ms',
  );
}

/** The longest that the server takes to answer while it judges these score differences by one pack. */
async function slowestPing(place, pack, differences) {
  place.write({
    'out/new.jsonl': lines(10_000, (at) => ({ id: at, score: 0.5 + differences[at] })),
    'out/old.jsonl': lines(10_000, (at) => ({ id: at, score: 0.5 })),
  });
  const call = await place.serve();
  await call('evaluate_gates');
  let [done, slowest] = [false, 0];
  const evaluation = call('evaluate_gates', {
    packs: [pack],
    evidence: ['out/new.jsonl'],
    baseline: ['out/old.jsonl'],
  }).finally(() => {
    done = true;
  });
  while (!done) {
    const start = performance.now();
    await call.client.ping();
    slowest = Math.max(slowest, performance.now() - start);
    await sleep(5);
  }
  ensure((await evaluation).decision === 'PROMOTE', pack);
  return slowest;
}

export async function gaffke() {
  // No two values are alike, which is the slowest case.
  const differences = range(10_000, (at) => Math.sin(at) * 0.4);
  const [ours, resampled] = await race(
    3,
    () => boundedMeanInterval({ values: differences, bounds: [-1, 1], levelBps: 9500 }),
    () => pairedMeanDifferenceBootstrap({ differences, levelBps: 9500, seed: 7, resamples: 10_000 }),
  );
  printRatio("Gaffke's bound on 10,000 scores, against the bootstrap", ours, resampled, 1);
  print(
    'Slowest ping while the server computes it',
    await slowestPing(workspace(), 'core:evals/mean-score', differences),
    200,
    ' ms',
  );
}
