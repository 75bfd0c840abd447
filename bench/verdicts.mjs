// What a verdict costs under the starter policy: against the bare suite, against Stryker, and over shards.
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { node } from './cli.mjs';
import { ensure, MAIN, print, printRatio, race, range, workspace } from './workbench.mjs';

const HEAD = "import assert from 'node:assert/strict';\nimport { test } from 'node:test';\n";

function starter(files) {
  const place = workspace({
    'package.json': { name: 'sums', type: 'module', scripts: { test: 'node --test' } },
    ...files,
  });
  ensure(node([MAIN, 'init', ...place.flags]).status === 0, 'init');
  place.commit();
  return place;
}

export async function verdict() {
  const waits = "test('waits', () => new Promise((done) => setTimeout(done, 350)));\n";
  const source = (at, guard = '') =>
    `export function share${at}(cents, people) {\n${guard}  return Math.floor(cents / people);\n}\n`;
  const tests = (at, more = '') =>
    `${HEAD}import { share${at} } from '../src/m${at}.js';\n${waits}test('shares ${at}', () => assert.equal(share${at}(9, 2), 4));\n${more}`;
  const place = starter(
    Object.fromEntries(
      range(12, (at) => [
        [`src/m${at}.js`, source(at)],
        [`test/m${at}.test.js`, tests(at)],
      ]).flat(),
    ),
  );
  const call = await place.serve();
  async function judge(files) {
    place.write(files);
    const reply = await call('evaluate_gates', { intent: 'fix' });
    ensure(reply.decision === 'PROMOTE' && reply.probes.noticed > 0, JSON.stringify(reply));
  }
  const [fix, prose, bare] = await race(
    2,
    (round) =>
      judge({
        'src/m3.js': `// ${round}\n${source(3, '  if (people < 1) return 0;\n')}`,
        'test/m3.test.js': tests(3, "test('with nobody', () => assert.equal(share3(9, 0), 0));\n"),
      }),
    (round) => judge({ 'CHANGELOG.md': `Fix ${round}.\n` }),
    () => ensure(node(['--test'], { cwd: place.root }).status === 0, 'the bare suite'),
  );
  printRatio('A fix to one module, against the bare suite of twelve files', fix, bare, 4);
  printRatio('A line of prose after it', prose, bare, 1.5);
}

/** Each function takes four blunt faults. */
const graded = (at) =>
  `export function grade${at}(n) {\n  if (n < ${at}) return n - 1;\n  return n > ${at + 9} ? n * 2 : n + 1;\n}\n`;
const grading = (at) =>
  `test('grade ${at}', () => assert.deepEqual([${at - 1}, ${at + 1}, ${at + 10}].map(grades.grade${at}), [${at - 2}, ${at + 2}, ${2 * at + 20}]));\n`;
const grades = (count, head, more = '') => ({
  'src/grades.js': `export const version = 1;\n${range(count, graded).join('')}`,
  'test/grades.test.js': `${head}import * as grades from '../src/grades.js';\ntest('loads', () => assert.equal(grades.version, 1));\n${more}${range(count, grading).join('')}`,
});

/** It installs Vitest and Stryker from the registry. */
export async function stryker() {
  const head = HEAD.replace('node:test', 'vitest');
  const place = starter({
    '.gitignore': 'node_modules\npackage-lock.json\nreports\n.stryker-tmp\n',
    'package.json': {
      name: 'grades',
      type: 'module',
      scripts: { test: 'vitest run' },
      devDependencies: { vitest: '3', '@stryker-mutator/core': '9', '@stryker-mutator/vitest-runner': '9' },
    },
    ...Object.fromEntries(
      range(11, (at) => [
        `test/other${at}.test.js`,
        `${head}test('adds', () => assert.equal(${at} + 1, ${at + 1}));\n`,
      ]),
    ),
    ...grades(0, head),
  });
  execFileSync('npm', ['install', '--silent'], { cwd: place.root });
  const call = await place.serve();
  const counts = {};
  const base = String(place.git('rev-parse', 'HEAD')).trim();
  const [whole, ours, theirs] = await race(
    2,
    async (round) => {
      place.write({ ...grades(6, head), 'src/edit.txt': `${round}` });
      const reply = await call('evaluate_gates', { intent: 'feature' });
      ensure(reply.probes?.tried >= 16, JSON.stringify(reply));
      counts.ours = reply.probes.tried;
    },
    // A shard does what Stryker does: the suite once, and then the faults.
    () => {
      const { stdout } = node([MAIN, 'ci', 'gitlab', '--trusted-ref', base, '--shard', '1/1', ...place.flags]);
      ensure(Number(/trials: (\d+)/.exec(stdout)?.[1]) >= counts.ours, stdout);
    },
    () => {
      const flags = ['--testRunner', 'vitest', '--mutate', 'src/grades.js:2-25', '--reporters', 'json'];
      execFileSync('npx', ['stryker', 'run', ...flags], { cwd: place.root, stdio: 'ignore' });
      const { files } = JSON.parse(readFileSync(join(place.root, 'reports/mutation/mutation.json'), 'utf8'));
      counts.theirs = files['src/grades.js'].mutants.length;
    },
  );
  for (const [label, time, target] of [
    ['Time for each fault under Vitest, against Stryker on the same lines', ours, 2],
    ['The same with every other experiment counted in', whole, undefined],
  ]) {
    const detail = `${counts.ours} faults in ${time.toFixed(0)} ms, against ${counts.theirs} in ${theirs.toFixed(0)} ms`;
    print(label, time / counts.ours / (theirs / counts.theirs), target, 'x', detail);
  }
}

export async function shards() {
  const waits = "test('waits', () => new Promise((done) => setTimeout(done, 200)));\n";
  const place = starter(grades(0, HEAD, waits));
  const base = String(place.git('rev-parse', 'HEAD')).trim();
  place.write(grades(16, HEAD, waits));
  function time(shard) {
    const start = performance.now();
    const { stdout } = node([MAIN, 'ci', 'gitlab', '--trusted-ref', base, '--shard', shard, ...place.flags]);
    return { ms: performance.now() - start, trials: Number(/trials: (\d+)/.exec(stdout)?.[1]) };
  }
  const whole = time('1/1');
  ensure(whole.trials >= 64, `${whole.trials} faults`);
  const longest = Math.max(...range(4, (at) => time(`${at + 1}/4`).ms));
  printRatio(`The longest of four shards, against one job with all ${whole.trials} faults`, longest, whole.ms, 0.4);
}

/** The time of our own process, less what its commands took. */
export async function manyTests() {
  const OWN_TIME =
    'data:text/javascript,process.on("exit",()=>console.error("cpu",process.resourceUsage().userCPUTime))';
  function cpuOf(files, each) {
    const version = (more) => ({
      'src/add.js': `export const add = (n) => n + ${more};\n`,
      ...Object.fromEntries(
        range(files, (file) => [
          `test/t${file}.test.js`,
          `${HEAD}import { add } from '../src/add.js';\n${range(each, (at) => `test('case ${file} ${at}', () => {\n  assert.equal(add(${at}), ${at + more});\n});\n`).join('')}`,
        ]),
      ),
    });
    const place = starter(version(1));
    place.write(version(2));
    const { stdout, stderr } = node(['--import', OWN_TIME, MAIN, 'evaluate', ...place.flags]);
    ensure(stdout.includes(`${files * each} tests of the base`), stdout);
    return Number(/cpu (\d+)/.exec(stderr)[1]) / 1000;
  }
  printRatio(
    'Our CPU time for 3,000 changed tests in one file, against the same in 30',
    cpuOf(1, 3000),
    cpuOf(30, 100),
    1.5,
  );
}
