// What scratch trees and confinement add to the project's own test command.
import { randomBytes } from 'node:crypto';
import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { node } from './cli.mjs';
import {
  ensure,
  MAIN,
  median,
  print,
  printRatio,
  race,
  range,
  runNode,
  settle,
  sourceFiles,
  workspace,
} from './workbench.mjs';

const PROBES = 4;

const adding = (name, amount) => `export function ${name}(value) {\n  return value + ${amount};\n}\n`;
const checking = (name, amount) => `test('${name}', () => assert.equal(sums.${name}(1), ${amount + 1}));\n`;

const SUITE = `import assert from 'node:assert/strict';
import { test } from 'node:test';
import * as sums from '../src/sums.js';
${checking('next', 1)}`;

/** A project whose test command logs when it starts and ends, so that the gap between two runs can be read. */
function loggedProject(files) {
  const place = workspace({
    ...files,
    'value.js': 'module.exports = 1;\n',
    'test/run.js': `const fs = require('node:fs');
      fs.appendFileSync(process.argv[2], Date.now() + ' ');
      if (require('../value.js') !== 1) process.exit(1);
      fs.mkdirSync('out', { recursive: true });
      fs.writeFileSync('out/junit.xml', '<testsuite><testcase name="value"/></testsuite>');
      fs.appendFileSync(process.argv[2], Date.now() + ' ');`,
  });
  const log = join(place.root, '../logs/runs');
  place.write({ '../logs/runs': '' });
  place.write({
    'gatewright.yaml': {
      gates: { floors: [{ use: 'core:tests/base-tests' }] },
      commands: { test: { argv: [process.execPath, 'test/run.js', log], outputs: ['out/junit.xml'] } },
      evidence: { tests: { run: ['test'], testFiles: ['test/**'], grant: { paths: [log] } } },
    },
  });
  place.commit();
  /** With the base cached, the runs are the change's own and then one in a new scratch tree. */
  function evaluate(edit) {
    place.write({ 'value.js': `module.exports = 1; // ${edit}\n`, 'test/notes.txt': `${edit}` });
    writeFileSync(log, '');
    const { stdout, stderr, peakMiB } = runNode([MAIN, 'evaluate', '--json', ...place.flags]);
    ensure(stdout && JSON.parse(stdout).decision === 'PROMOTE', stdout + stderr);
    const [, ownEnded, trialStarted] = readFileSync(log, 'utf8').split(' ');
    return { gap: trialStarted - ownEnded, peakMiB };
  }
  return { place, evaluate };
}

export async function scratch() {
  const { place, evaluate } = loggedProject(sourceFiles(20_000));
  await settle(place);
  evaluate('base');
  const worktree = join(place.root, '../worktree');
  const rounds = range(7, (round) => {
    const { gap, peakMiB } = evaluate(round);
    const start = performance.now();
    place.git('worktree', 'add', '-q', '--detach', worktree);
    const bare = performance.now() - start;
    rmSync(worktree, { recursive: true });
    place.git('worktree', 'prune');
    return { gap, bare, peakMiB };
  });
  const typical = (key) => median(rounds.map((round) => round[key]));
  printRatio('A scratch tree of 20,000 files, against `git worktree add`', typical('gap'), typical('bare'), 1.5);

  const [light, heavy] = [1, 256].map((mebibytes) => {
    const project = loggedProject({ 'data.bin': randomBytes(mebibytes * 2 ** 20) });
    project.evaluate('base');
    return project.evaluate('again').peakMiB;
  });
  print(
    'Peak memory with a file of 256 MiB in the tree, against 1 MiB',
    heavy / light,
    1.5,
    'x',
    `${heavy} MiB against ${light} MiB`,
  );
}

/** A warm fix with four probes, on a suite that takes no time, so that all but the suite shows. */
function quickFix(installed, scripts = {}) {
  const place = workspace({
    '.gitignore': 'node_modules\n',
    'package.json': { name: 'sums', type: 'module', scripts: { test: 'node --test', ...scripts } },
    'src/sums.js': adding('next', 1),
    'test/sums.test.js': SUITE,
  });
  const file = (at) => `node_modules/p${at % 1000}/lib/d${at % 7}/f${at}.js`;
  place.write({ 'node_modules/.keep': '', ...Object.fromEntries(range(installed, (at) => [file(at), ''])) });
  ensure(node([MAIN, 'init', ...place.flags]).status === 0, 'init');
  place.commit();
  const each = (write) => range(PROBES, (at) => write(`plus${at + 2}`, at + 2)).join('');
  place.write({
    'src/sums.js': adding('next', 1) + each(adding),
    'test/sums.test.js': SUITE + each(checking),
  });
  let edits = 0;
  return (level) => () => {
    const env = { ...process.env, GATEWRIGHT_CONFINEMENT: level, GATEWRIGHT_UNCONFINED: 'run' };
    // Only the base's trials are to come from the cache.
    place.write({ 'src/edit.txt': String(edits++) });
    const reply = JSON.parse(node([MAIN, 'evaluate', '--intent', 'fix', '--json', ...place.flags], { env }).stdout);
    ensure(reply.decision === 'PROMOTE' && reply.confinement === level, JSON.stringify(reply));
  };
}

export async function confinement() {
  // The base's tests, fail-before, the control, the capture twice and the probes.
  const trialCount = 5 + PROBES;
  const bare = quickFix(0);
  const levels = ['bubblewrap', 'landlock'].filter((level) => {
    const env = { ...process.env, GATEWRIGHT_CONFINEMENT: level };
    return node([MAIN, 'confinement', ...workspace().flags], { env }).stdout.includes(level);
  });
  const [open, ...confined] = await race(7, bare('none'), ...levels.map(bare));
  const against = (ours, theirs) => `${ours.toFixed(0)} ms against ${theirs.toFixed(0)} ms for ${trialCount} trials`;
  for (const [at, level] of levels.entries())
    print(`What ${level} adds to a trial`, (confined[at] - open) / trialCount, 50, ' ms', against(confined[at], open));

  const [level] = levels;
  const generating = { pretest: 'touch node_modules/generated' };
  const [few, many] = await race(5, bare(level), quickFix(50_000)(level));
  print('What 50,000 installed files add to a warm verdict', many - few, 1000, ' ms', against(many, few));
  const [fewCopied, manyCopied] = await race(3, quickFix(0, generating)(level), quickFix(50_000, generating)(level));
  print(
    'The same where a step writes into the install',
    manyCopied - fewCopied,
    1000,
    ' ms',
    against(manyCopied, fewCopied),
  );
}
