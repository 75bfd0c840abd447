import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Project, scratch } from '../support/project.js';

const testOf = (body) =>
  `const assert = require('node:assert');\nconst fs = require('node:fs');\nconst lib = require('../out/lib.js');\nrequire('node:test')('works', () => { ${body} });\n`;
const CLAMP = 'exports.clamp = (n) => {\n  if (n < 0) return 0;\n  return n;\n};\n';

/** A built project whose build and runs each leave a line in a log. Its tests refuse a tree in which tests have run. */
function logged(more = {}) {
  const log = join(scratch(), 'log');
  writeFileSync(log, '');
  const run = (script) => ['sh', '-c', script.replaceAll('LOG', log)];
  const project = Project.create({
    '.gitignore': 'out\n',
    'src/lib.js': 'exports.one = 1;\n',
    'test/lib.test.js': testOf('assert.equal(lib.one, 1);'),
    'gatewright.yaml': {
      gates: { floors: [{ use: 'core:tests/base-tests' }, { use: 'core:tests/proven' }] },
      commands: {
        build: { argv: run('echo build >> LOG; rm -rf out; cp -r src out') },
        test: {
          argv: run(
            'echo "test:$GATEWRIGHT_SLOT" >> LOG; mkdir out/ran && node --test --test-reporter=junit --test-reporter-destination=out/junit.xml',
          ),
          outputs: ['out/junit.xml'],
        },
      },
      evidence: { tests: { run: ['test'], prepare: ['build'], testFiles: ['test/**'], grant: { paths: [log] } } },
    },
    ...more,
  });
  project.write({
    'src/lib.js': `exports.one = 1;\n${CLAMP}`,
    'test/lib.test.js': testOf('assert.deepEqual([lib.one, lib.clamp(-2), lib.clamp(2)], [1, 0, 2]);'),
  });
  return async function evaluate(files = {}) {
    writeFileSync(log, '');
    const { json } = await project.write(files).cli(['evaluate', '--intent', 'feature']);
    const lines = readFileSync(log, 'utf8').trim().split('\n');
    const runs = lines.filter((line) => line.startsWith('test'));
    return { ...json, runs, builds: lines.length - runs.length };
  };
}

test('all the faults of a change share one build, and each finds the tree as that left it', async () => {
  const { decision, probes, runs, builds } = await logged()();
  expect([decision, probes.noticed]).toEqual(['PROMOTE', 3]);
  // The own run, the base, isolation, the base's tests, fail-before, the control and the capture.
  expect([builds, runs.length > builds + probes.noticed, runs.slice(0, 2)]).toEqual([7, true, ['test:', 'test:0']]);
});

test('after prose that nothing names, only the own run and the proof are repeated', async () => {
  const evaluate = logged({ 'test/reads.js': '// Reads NOTES.md.\n' });
  const { runs } = await evaluate();
  expect(await evaluate({ 'CHANGELOG.md': 'Clamp.\n' })).toMatchObject({ decision: 'PROMOTE', runs: { length: 2 } });
  for (const files of [{ 'NOTES.md': 'More.\n' }, { 'src/data.txt': '' }])
    expect((await evaluate(files)).runs.length).toBe(runs.length - 2);
});
