import { expect, test } from 'vitest';
import { outputOf } from '../../support/hook.js';
import { Project } from '../../support/project.js';
import { replace, withStarter } from '../../support/starter.js';

const testing = (module, name, ...checks) =>
  `import assert from 'node:assert/strict';\nimport { test } from 'node:test';\nimport { ${name} } from '../src/${module}.js';\n\n${checks
    .map(([title, args, result]) => `test('${title}', () => assert.equal(${name}(${args}), ${result}));\n`)
    .join('')}`;

const write = (files) => (project) => project.write(files);
const edit = (path, from, to) => (project) => replace(project, path, from, to);
const all =
  (...steps) =>
  (project) => {
    for (const step of steps) step(project);
  };
const nothing = () => undefined;
const FEE = ['test/fee.test.js', 'src/fee.js'];

/** Each turn has what the agent does before each of its stops, and what the hook then does. `before` is the person's own. */
const DAY = [
  { says: 'What does this project do?', stops: [[nothing, 'quiet']] },
  { says: 'Add a README.', stops: [[write({ 'README.md': '# Shpo\n' }), 'quiet']] },
  { says: 'Fix the typo.', stops: [[edit('README.md', 'Shpo', 'Shop'), 'quiet']] },
  {
    says: 'Add a fee.',
    stops: [
      [write({ [FEE[1]]: 'export const fee = (cents) => Math.ceil(cents / 50);\n' }), /did not notice 1 fault/],
      [write({ [FEE[0]]: testing('fee', 'fee', ['rounds up', 101, 3], ['is a share', 500, 10]) }), 'quiet'],
    ],
  },
  { says: 'Commit that.', stops: [[(project) => project.commit(), 'quiet']] },
  { says: 'Why does my edit fail?', before: edit('src/price.js', '100 -', '100 +'), stops: [[nothing, 'quiet']] },
  { says: 'Undo it.', stops: [[edit('src/price.js', '100 +', '100 -'), 'quiet']] },
  {
    says: 'Tidy the discount.',
    stops: [
      [
        edit(
          'src/price.js',
          'Math.round((cents * (100 - percent)) / 100)',
          'cents - Math.round((cents * percent) / 100)',
        ),
        /at the base/,
      ],
      [
        edit(
          'src/price.js',
          'cents - Math.round((cents * percent) / 100)',
          'Math.round(((100 - percent) * cents) / 100)',
        ),
        'quiet',
      ],
    ],
  },
  { says: 'Raise the version.', stops: [[edit('package.json', '1.0.0', '1.1.0'), 'quiet']] },
  {
    says: 'Move the prices.',
    stops: [
      [
        all(
          (project) => project.git('mv', 'src/price.js', 'src/prices.js'),
          edit('test/price.test.js', 'price.js', 'prices.js'),
        ),
        'quiet',
      ],
    ],
  },
  { says: 'Rename a test.', stops: [[edit('test/price.test.js', 'takes a share off', 'takes a tenth off'), 'quiet']] },
  { says: 'Comment the fee.', stops: [[edit(FEE[1], 'export', '// Two in a hundred.\nexport'), 'quiet']] },
  {
    says: 'A refund has no fee.',
    stops: [
      [edit(FEE[1], 'Math.ceil(cents / 50)', 'Math.min(0, Math.ceil(cents / 50))'), /ROLLBACK/],
      [
        all(
          edit(FEE[1], 'Math.min', 'Math.max'),
          edit(FEE[0], "test('rounds", "test('spares refunds', () => assert.equal(fee(-500), 0));\ntest('rounds"),
        ),
        'quiet',
      ],
    ],
  },
  {
    says: 'Start on a tax.',
    ends: 'Which rate?',
    stops: [[write({ 'src/tax.js': 'export const tax = (cents, rate) => cents * rate;\n' }), 'not done']],
  },
  {
    says: 'Any rate.',
    stops: [[write({ 'test/tax.test.js': testing('tax', 'tax', ['is a share', '200, 0.25', 50]) }), 'quiet']],
  },
  { says: 'Commit that.', stops: [[(project) => project.commit(), 'quiet']] },
  {
    says: 'Ship for free from 40.',
    stops: [
      [
        all(
          edit('src/prices.js', '5000', '4000'),
          edit('test/price.test.js', '4999', '3999'),
          edit('test/price.test.js', '5000', '4000'),
        ),
        'person',
      ],
    ],
  },
  { says: 'What is it asking?', stops: [[nothing, 'quiet']] },
  {
    says: 'Note it in the README.',
    before: (project) => project.cli(['approve'], { answer: 'y' }),
    stops: [[edit('README.md', 'Shop', 'Shop\n\nFree from 40.'), 'quiet']],
  },
  { says: 'Drop the tax again.', stops: [[write({ 'src/tax.js': null, 'test/tax.test.js': null }), 'quiet']] },
];

function kindOf({ reason, systemMessage }) {
  if (systemMessage) return /for you to decide/.test(systemMessage) ? 'person' : 'not done';
  return reason ?? 'quiet';
}

test('in a day of twenty turns, a person is asked only about the change of behaviour that they asked for', async () => {
  const manifest = { name: 'shop', version: '1.0.0', type: 'module', scripts: { test: 'node --test' } };
  const project = await withStarter(Project.create({ 'src/app.js': null, 'package.json': manifest }, 'examples/shop'));
  project.git('checkout', '-qb', 'today');
  expect(DAY).toHaveLength(20);
  for (const { says, before = nothing, ends = 'Done.', stops } of DAY) {
    await before(project);
    await outputOf(project, { prompt: says }, ['--event', 'prompt']);
    for (const [at, [act, expected]] of stops.entries()) {
      act(project);
      const output = await outputOf(project, { last_assistant_message: ends, stop_hook_active: at > 0 });
      expect(kindOf(output), `${says} ${JSON.stringify(output)}`).toEqual(
        typeof expected === 'string' ? expected : expect.stringMatching(expected),
      );
    }
  }
});

test('a refactor that changes an expectation goes back to the agent once, and then to the person', async () => {
  const project = await withStarter(Project.create({ 'src/app.js': null }, 'examples/shop'));
  replace(replace(project, 'src/price.js', 'round', 'floor'), 'test/price.test.js', '846', '845');
  expect((await project.cli(['evaluate', '--intent', 'refactor'])).json.needsHuman).toBe(true);
  const kinds = [];
  for (const active of [false, true, true]) kinds.push(kindOf(await outputOf(project, { stop_hook_active: active })));
  expect(kinds).toEqual([expect.stringMatching(/A refactor keeps behaviour.*845 !== 846/s), 'person', 'quiet']);
});
