import { expect, test, vi } from 'vitest';
import * as sharing from '../../src/lab/shared-start.js';
import { Project } from '../support/project.js';
import { install, withStarter } from '../support/starter.js';

const SOURCE = `exports.label = (n) => {
  return 'No. ' + n;
};
exports.half = (n) => {
  if (n < 0) return 0;
  return n / 2;
};
`;
const HEAD = "const lib = require('./lib.js');\nit('loads', () => expect(lib).toBeDefined());\n";
const TESTS = `it('halves', () => expect([-1, 6].map(lib.half)).toEqual([0, 3]));
it('labels', () => void lib.label(1));
`;

/** Expects the one fault that no test asserts against to survive, and gives the lines of those that shared a start. */
async function judged(script, { source = '', tests = '' } = {}) {
  const others = ['x', 'y', 'z'].map((name) => [`${name}.test.js`, "it('adds', () => expect(1 + 1).toBe(2));\n"]);
  const project = Project.create({
    'src/app.js': null,
    '.gitignore': 'node_modules\n',
    'package.json': { scripts: { test: script } },
    'lib.js': '',
    'lib.test.js': HEAD,
    ...Object.fromEntries(others),
  });
  await withStarter(install(project, script.split(' ')[0]));
  project.write({ 'lib.js': SOURCE + source, 'lib.test.js': HEAD + TESTS + tests });
  const spy = vi.spyOn(sharing, 'resultsIn').mockClear();
  const agent = await project.connect();
  const reply = await agent.call('evaluate_gates');
  expect(reply).toMatchObject({ findings: ['probe-survived'], next: [expect.stringContaining('lib.js:2')] });
  expect(reply.probes.tried - reply.probes.noticed).toBe(1);
  return spy.mock.results.flatMap(({ value }) => [...value.keys()].map(({ name }) => Number(name.split(':')[1])));
}

test('under Jest, faults share one start and are told apart', async () => {
  expect(new Set(await judged('jest'))).toEqual(new Set([2, 5, 6]));
});

test('under Vitest, a fault that never ends gets a start of its own, and spoils no other', async () => {
  const source = 'exports.down = (n) => {\n  while (n > 0) {\n    n -= 1;\n  }\n  return n;\n};\n';
  const tests = "it('counts', () => expect(lib.down(2)).toBe(0));\n";
  expect(new Set(await judged('vitest --globals', { source, tests }))).toEqual(new Set([2, 5, 6, 9, 12]));
});

test('a test that fails on what an earlier copy left has noticed nothing', async () => {
  const tests = "it('starts', () => void (process.env.GATEWRIGHT_SLOT && require('fs').mkdirSync('once')));\n";
  expect(await judged('jest', { tests })).toEqual([]);
});
