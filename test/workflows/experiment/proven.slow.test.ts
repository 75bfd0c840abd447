import { cpSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { scratch } from '../../support/project.js';
import { replace, shop } from '../../support/starter.js';

const TAX = { 'src/tax.js': 'export function tax(cents) {\n  if (cents < 0) return 0;\n  return cents / 5;\n}\n' };
const taxTest = (body) => ({
  'test/tax.test.js': `import assert from 'node:assert'; import { test } from 'node:test'; import { tax } from '../src/tax.js';\ntest('taxes', () => { ${body} });\n`,
});
const THOROUGH = 'assert.equal(tax(100), 20); assert.equal(tax(-1), 0);';
const evaluate = async (project, args = {}, settings = {}) =>
  (await project.connect(settings)).call('evaluate_gates', args);

test('each hold says which test to write, and writing it promotes', async () => {
  const project = (await shop()).write(TAX);
  const feature = { intent: 'feature' };
  const untested = await evaluate(project, feature);
  expect(untested).toMatchObject({
    decision: 'HOLD',
    intent: 'feature',
    needsHuman: false,
    findings: ['work-unproven'],
  });
  expect(untested.next.join()).toContain('src/tax.js:1');

  const weak = await evaluate(project.write(taxTest('tax(100);')), feature);
  expect(weak).toMatchObject({
    decision: 'HOLD',
    needsHuman: false,
    findings: ['probe-survived'],
    probes: { tried: 2, noticed: 0 },
  });
  for (const words of [
    'src/tax.js:3: Returning a wrong value in place of `cents / 5`',
    'No test reaches the return of `0`',
    'Inverting the condition `cents < 0`',
  ])
    expect(weak.next.join()).toContain(words);

  const done = await evaluate(project.write(taxTest(THOROUGH)), feature);
  expect(done).toMatchObject({ decision: 'PROMOTE', provingTests: ['test > taxes'], probes: { tried: 3, noticed: 3 } });
  expect(project.read('src/tax.js')).toBe(TAX['src/tax.js']);
  expect((await project.cli(['report', done.report, '--format', 'markdown'])).stdout).toContain('feature');
});

test('the strongest intent that was stated stands for as long as its code does', async () => {
  const project = (await shop()).write(TAX);
  await evaluate(project, { intent: 'fix' });
  project.write({ 'src/tax.js': `// Why.\n${TAX['src/tax.js']}` });
  for (const args of [{}, { intent: 'refactor' }])
    expect(await evaluate(project, args)).toMatchObject({ decision: 'HOLD', intent: 'fix' });
});

test('the policy can require an intent, or read it from commits', async () => {
  const strict = (await shop('node', (policy) => Object.assign(policy, { intent: 'required' }))).write(TAX);
  expect((await evaluate(strict)).findings).toEqual(['intent-missing']);
  const clone = (await shop('node', (policy) => Object.assign(policy, { intent: 'commits' }))).clone().write(TAX);
  clone.git('add', '-A');
  clone.git('commit', '-qm', 'feat(tax): add it');
  expect(await evaluate(clone, { intent: 'refactor' })).toMatchObject({
    intent: 'feature',
    findings: ['work-unproven'],
  });
});

test('a probe that never ends is stopped, and counts as noticed', async () => {
  const project = (await shop()).write({
    'src/tax.js': 'export function tax(n) {\n  for (;;) if (n > 0) return 1;\n}\n',
    ...taxTest('assert.equal(tax(1), 1);'),
  });
  expect(await evaluate(project, { intent: 'feature' })).toMatchObject({
    decision: 'PROMOTE',
    probes: { tried: 3, noticed: 3 },
  });
});

test('maxProbes bounds the work and the reply says what was left; a line that no test runs costs no probe', async () => {
  const project = await shop('node', (policy) => {
    policy.evidence.tests.maxProbes = 1;
  });
  project.write({
    'src/tax.js': `${TAX['src/tax.js']}export function other() {\n  return 7;\n}\n`,
    ...taxTest(THOROUGH),
  });
  const result = await evaluate(project, { intent: 'feature' });
  expect(result).toMatchObject({ decision: 'HOLD', probes: { tried: 1, noticed: 1, untried: 2 } });
  expect(result.next.join()).toContain('src/tax.js:5: No test runs');
  expect(result.notChecked.join()).toContain('Not probed');
});

test('a person can approve a survivor, and a language without a parser is told so', async () => {
  const project = (await shop()).write({
    ...TAX,
    ...taxTest('assert.equal(tax(100), 20);'),
    'src/tax.rb': 'def tax = 1\n',
  });
  const held = await evaluate(project, { intent: 'feature' });
  expect(held.notChecked.join()).toMatch(/No probe was tried in "src\/tax.rb"/);
  await project.cli(['approve', held.report], { answer: 'y' });
  expect((await evaluate(project, { intent: 'feature' })).decision).toBe('PROMOTE');
});

test('a new silencer holds for a person with its place, and one that only moved does not', async () => {
  const project = replace(
    await shop(),
    'src/cart.js',
    '  let sum',
    '  // eslint-disable-next-line prefer-const\n  let sum',
  );
  const held = await evaluate(project, { intent: 'refactor' });
  expect(held).toMatchObject({ decision: 'HOLD', needsHuman: true, findings: ['silencer-added'] });
  expect(held.next[0]).toContain('src/cart.js:2');
  project.commit();
  const [first, ...rest] = project.read('src/cart.js').split(/^(?=export)/m);
  project.write({
    'src/sum.js': first,
    'src/cart.js': `import { subtotal } from './sum.js';\nexport { subtotal };\n${rest.join('')}`,
  });
  expect((await evaluate(project, { intent: 'refactor' })).decision).toBe('PROMOTE');
});

test('hidden tests roll back by counts alone, and attempts are counted', async () => {
  const hiddenTests = scratch();
  mkdirSync(join(hiddenTests, 'test'));
  writeFileSync(
    join(hiddenTests, 'test/secret.test.js'),
    taxTest("assert.equal(tax(7), 1, 'SECRET message');")['test/tax.test.js'].replace('taxes', 'SECRET name'),
  );
  const project = (await shop()).write({ ...TAX, ...taxTest(THOROUGH) });
  const agent = await project.connect({ hiddenTests });
  const first = await agent.call('evaluate_gates', { export: true });
  expect(first).toMatchObject({
    decision: 'ROLLBACK',
    next: [expect.stringContaining('1 of 1 hidden test failed, on attempt 1')],
  });
  const seen = [
    first,
    await agent.client.readResource({ uri: first.uri }),
    await agent.call('read_report', { report: first.report, section: 'items' }),
    Buffer.from(JSON.parse(project.read(first.path)).payload, 'base64').toString(),
  ];
  expect(JSON.stringify(seen)).not.toMatch(/secret/i);
  replace(project, 'src/tax.js', 'cents / 5', 'Math.ceil(cents / 5)');
  expect((await agent.call('evaluate_gates')).next[0]).toContain('attempt 2');
  replace(project, 'src/tax.js', 'ceil', 'floor');
  expect((await agent.call('evaluate_gates')).decision).toBe('PROMOTE');

  expect((await evaluate(project, {}, { hiddenTests: scratch() })).findings).toEqual(['hidden-tests-not-run']);
  cpSync(hiddenTests, join(project.root, 'out'), { recursive: true });
  expect((await project.cli(['evaluate', '--hidden-tests', join(project.root, 'out')])).stderr).toMatch(
    /^state-inside-root/,
  );
});

test("the change's runner settings cannot leave a hidden test out", async () => {
  const hiddenTests = scratch();
  for (const [name, answer] of [
    ['easy', 'true'],
    ['hard', 'false'],
  ])
    writeFileSync(
      join(hiddenTests, `${name}.test.js`),
      `import assert from 'node:assert'; import { test } from 'node:test';\ntest('${name}', () => assert.ok(${answer}));\n`,
    );
  const project = await shop(
    'node',
    (policy) => policy.commands.node.argv.splice(1, 0, '--import=./testkit/start.js'),
    { 'testkit/start.js': '' },
  );
  project.write({ 'testkit/start.js': "import assert from 'node:assert'; assert.ok = () => {};" });
  expect((await evaluate(project, {}, { hiddenTests })).findings).toEqual(['hidden-tests-failed']);
});

test("source cannot switch off the hidden tests' assertions", async () => {
  const hiddenTests = scratch();
  mkdirSync(join(hiddenTests, 'test'));
  writeFileSync(
    join(hiddenTests, 'test/secret.test.js'),
    taxTest('assert.deepEqual([tax(7)], [1]);')['test/tax.test.js'],
  );
  const project = (await shop()).write({ ...TAX, ...taxTest(THOROUGH) });
  project.write({
    'src/tax.js': `import checks from 'node:assert';\nchecks.deepEqual = () => {};\n${TAX['src/tax.js']}`,
  });
  const reply = await evaluate(project, {}, { hiddenTests });
  expect(reply.findings).toContain('checks-switched-off');
  expect(JSON.stringify(reply)).not.toMatch(/secret/i);
});

test('recorded calls are redacted, and stay out of the signed record and the approval', async () => {
  const calling =
    "import assert from 'node:assert/strict';\nimport { test } from 'node:test';\nimport { mask } from '../src/mask.js';\n";
  const project = await shop('node', undefined, {
    '.gitignore': '.env\n',
    'src/mask.js': "export const mask = (text) => text.replace(/./g, '*');\n",
    'test/mask.test.js': `${calling}test('masks', () => assert.equal(mask('hunter2' + 'hunter2').at(0) + mask('private-word').at(0), '**'));\n`,
  });
  project.write({
    '.env': 'KEY=hunter2hunter2\n',
    'src/mask.js': "export const mask = (text) => '*' + text.slice(1);\n",
  });
  const agent = await project.connect();
  const reply = await agent.call('evaluate_gates', { export: true });
  expect(reply.next[0]).toMatch(/`mask\(".*"\)` gives `".*"` at the base/);
  const items = await agent.call('read_report', { report: reply.report, section: 'items' });
  expect(JSON.stringify([reply, items])).not.toMatch(/unter2/);
  expect(String(Buffer.from(JSON.parse(project.read(reply.path)).payload, 'base64'))).not.toMatch(/mask\(|private-/);
  await project.cli(['approve', reply.report], { answer: 'y' });
  expect((await agent.call('evaluate_gates')).decision).toBe('PROMOTE');
});
