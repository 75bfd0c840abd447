import { spawn } from 'node:child_process';
import { chmodSync, existsSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { SHOPS } from '../../../fixtures/cases/changes.mjs';
import { MAIN, nodeCommand, PASSING, Project, scratch, soon } from '../../support/project.js';
import { replace, shop, withStarter } from '../../support/starter.js';

const roundDown = (project) => replace(project, 'src/cart.js', 'Math.round', 'Math.floor');
const bendTest = (project) => replace(project, 'test/discount.test.js', '846', '845');
const testFile = (body) =>
  `import assert from 'node:assert'; import fs from 'node:fs'; import { test } from 'node:test'; import * as cart from '../src/cart.js';\n${body}\n`;
const granting = (file) => (policy) => Object.assign(policy.evidence.tests, { grant: { paths: [dirname(file)] } });
const evaluate = async (project, args = {}) => (await project.connect()).call('evaluate_gates', args);

test('a failure gives its name, place and both values, and its message stays out of the record', async () => {
  const project = roundDown(await shop());
  const agent = await project.connect();
  const result = await agent.call('evaluate_gates', { export: true });
  expect(result).toMatchObject({
    decision: 'ROLLBACK',
    needsHuman: false,
    failures: [
      {
        test: expect.stringContaining('rounds to the nearest cent'),
        at: 'test/discount.test.js:15',
        message: expect.stringContaining('845 !== 846'),
      },
    ],
  });
  expect(Buffer.from(JSON.parse(project.read(result.path)).payload, 'base64').toString()).not.toMatch(
    /845 !== 846|nearest cent/,
  );
  const { rows } = await agent.call('read_report', { report: result.report, section: 'items' });
  expect(rows).toContainEqual(
    expect.objectContaining({ about: 'tests-failed', message: expect.stringContaining('845 !== 846') }),
  );
});

test('a suite that does not load shows its error, and asks no person', async () => {
  const project = replace(await shop(), 'src/cart.js', 'function discount', 'function reduction');
  const result = await evaluate(project.write({ 'test/cart.test.js': null }));
  expect(result).toMatchObject({ decision: 'ROLLBACK', needsHuman: false });
  expect(result.failures[0].message).toContain("does not provide an export named 'discount'");
});

test('a changed expectation is a question, and its approval covers that failure and no other', async () => {
  const project = bendTest(roundDown(await shop()));
  const asked = await evaluate(project);
  expect(asked).toMatchObject({ decision: 'HOLD', needsHuman: true, findings: ['expectation-changed'] });
  const question = /rounds to the nearest cent.*test\/discount.test.js:15.*845 !== 846/s;
  expect(asked.next[0]).toMatch(question);
  expect(asked.next[0]).toContain('These test files changed: "test/discount.test.js"');
  const { stderr, json } = await project.cli(['approve', asked.report], { answer: 'y' });
  expect(stderr).toMatch(question);
  expect(json.ok).toBe(true);

  project.write({ 'README.md': 'Rounds down.\n', 'src/cart.js': `// A shop.\n${project.read('src/cart.js')}` });
  expect((await evaluate(project)).decision).toBe('PROMOTE');
  replace(project, 'src/cart.js', 'return Math.floor(', 'return cents === 995 ? 1 : Math.floor(');
  replace(project, 'test/discount.test.js', '845', '1');
  expect(await evaluate(project)).toMatchObject({ decision: 'HOLD', needsHuman: true });
});

test('a skipped or dropped test asks a person, and a renamed one is only listed', async () => {
  const project = await shop();
  replace(project, 'test/discount.test.js', "test('takes a share off'", "test('takes a part off'");
  expect(await evaluate(project)).toMatchObject({
    decision: 'PROMOTE',
    renamedTests: [expect.stringContaining('takes a share off')],
  });
  replace(project, 'test/discount.test.js', "test('takes a part off'", "test.skip('takes a share off'");
  expect(await evaluate(project)).toMatchObject({ needsHuman: true, findings: ['base-test-skipped'] });
  project.write({ 'test/discount.test.js': null });
  expect(await evaluate(project)).toMatchObject({ needsHuman: true, findings: ['base-test-missing'] });
});

test('the base is run once, at the merge base, so a test that a colleague has since added is not missing', async () => {
  const origin = await shop();
  const clone = origin.clone();
  origin.write({ 'test/later.test.js': testFile("test('later', () => {});") }).commit();
  clone.git('fetch', '-q');
  clone.write({ 'README.md': 'One.\n' });
  expect(await evaluate(clone)).toMatchObject({ decision: 'PROMOTE', trials: 'base, isolation' });
  clone.write({ 'README.md': 'Two.\n' });
  expect(await evaluate(clone)).toMatchObject({ decision: 'PROMOTE', trials: 'base (cached), isolation (cached)' });
  clone.write({ 'node_modules/new/index.js': '' });
  expect((await evaluate(clone)).trials).toBe('base, isolation');
});

test('on a red base, old failures are named, and excused only by no-new-failures', async () => {
  const red = {
    'test/red.test.js': testFile("test('ships free at 5000', () => assert.equal(cart.shipping(5000), 0));"),
  };
  const strict = (await shop('node', undefined, red)).write({ 'README.md': '' });
  expect(await evaluate(strict)).toMatchObject({ decision: 'ROLLBACK', failures: [{ note: 'the base fails it too' }] });
  replace(strict, 'test/red.test.js', '5000), 0', '5000), 499');
  expect(await evaluate(strict)).toMatchObject({ decision: 'HOLD', findings: ['test-rewritten'] });

  const project = await shop(
    'node',
    (policy) => policy.gates.floors.splice(0, 1, { use: 'core:tests/no-new-failures' }),
    red,
  );
  expect((await evaluate(project.write({ 'README.md': '' }))).decision).toBe('PROMOTE');
  const broken = await evaluate(roundDown(project));
  expect([broken.decision, broken.failures.map(({ note }) => note)]).toEqual(['ROLLBACK', [undefined]]);
  project.git('checkout', '.');
  expect((await evaluate(replace(project, 'package.json', '1.0.0', '1.0.1'))).decision).toBe('PROMOTE');
});

test('a test that differs between two runs of the base is named as flaky, and no one is asked', async () => {
  const counter = join(scratch(), 'runs');
  // It passes on the first run of the base, and fails in every later scratch tree.
  const body = `test('flips', () => { if (!process.cwd().includes('gatewright-trial')) return; fs.appendFileSync(${JSON.stringify(counter)}, 'x'); assert.equal(fs.statSync(${JSON.stringify(counter)}).size, 1); });`;
  const project = await shop('node', granting(counter), { 'test/flaky.test.js': testFile(body) });
  const result = await evaluate(project.write({ 'README.md': '', 'test/data.json': '{}' }));
  expect(result.decision).toBe('PROMOTE');
  expect(result.warnings.join()).toMatch(/Flaky.*flips/);
});

test('a test that needs an ignored file is named with the remedy, and holds once its own file changes', async () => {
  const needy = {
    '.gitignore': '/junit.xml\nlocal.txt\n',
    'test/needy.test.js': testFile("test('reads', () => { fs.readFileSync('local.txt'); });"),
  };
  const project = (await shop('node', undefined, needy)).write({ 'local.txt': '', 'README.md': '' });
  const warned = await evaluate(project);
  expect(warned.decision).toBe('PROMOTE');
  expect(warned.warnings.join()).toMatch(/reads.*cannot run in a scratch tree.*evidence.tests.share/);
  expect(
    await evaluate(replace(project, 'test/needy.test.js', "('reads', () => {", "('reads', () => { 1;")),
  ).toMatchObject({ decision: 'HOLD', needsHuman: false, findings: ['scratch-run-failed'] });

  const shared = await shop('node', (policy) => Object.assign(policy.evidence.tests, { share: ['local.txt'] }), needy);
  expect((await evaluate(shared.write({ 'local.txt': '', 'README.md': '' }))).warnings.join()).not.toContain('scratch');
});

test('tests that read code outside their tree show nothing', async () => {
  const project = await shop();
  for (const path of ['test/cart.test.js', 'test/discount.test.js'])
    replace(project, path, '../src/cart.js', join(project.root, 'src/cart.js'));
  project.commit();
  const result = await evaluate(project.write({ 'README.md': '' }));
  expect(result).toMatchObject({ decision: 'HOLD', findings: ['tests-not-isolated'] });
  expect(result.gates).toContainEqual(expect.objectContaining({ gateId: 'base-tests-kept', status: 'insufficient' }));
});

test("the base's run is the baseline of a linter, and the caller cannot name another", async () => {
  const scan = `const results = [...fs.readFileSync('src/cart.js', 'utf8').matchAll(/quiet (\\w+)/g)].map(([, ruleId]) => ({ ruleId, suppressions: [{ kind: 'inSource' }] }));
    fs.writeFileSync('lint.sarif', JSON.stringify({ version: '2.1.0', runs: [{ results }] }));`;
  const project = await shop('node', (policy) => {
    policy.gates.floors.push({ use: 'core:findings/clean' });
    policy.commands.lint = nodeCommand(scan, ['lint.sarif']);
    policy.evidence.findings = { run: ['lint'] };
  });
  replace(project, 'src/cart.js', 'let sum = 0;', 'let sum = 0; // quiet old').commit();
  expect((await evaluate(project.write({ 'README.md': '' }))).decision).toBe('PROMOTE');
  const swapped = await evaluate(replace(project, 'src/cart.js', 'quiet old', 'quiet fresh'));
  expect([swapped.decision, swapped.next.join()]).toEqual(['HOLD', expect.stringContaining('"fresh"')]);
  project.write({ 'mine.sarif': project.read('lint.sarif') });
  expect(await (await project.connect()).refusal('evaluate_gates', { baseline: ['mine.sarif'] })).toMatch(
    /^evidence-fixed/,
  );
});

test.each([
  ['process.exit(0)', 'PROMOTE', []],
  [
    "console.log('src/a.ts(3,1): error TS2322'); process.exit(2)",
    'ROLLBACK',
    [expect.stringContaining('error TS2322')],
  ],
  ['setInterval(() => {}, 99)', 'HOLD', expect.arrayContaining([expect.stringContaining('timed out')])],
])('a plain command that does %s gives %s', async (script, decision, next) => {
  const policy = {
    gates: { floors: [{ use: 'core:commands/passing' }] },
    commands: { types: { argv: [process.execPath, '-e', script], timeoutSeconds: decision === 'HOLD' ? 0.3 : 60 } },
    evidence: { commands: { run: ['types'] } },
    provenance: 'executed',
  };
  expect(await evaluate(Project.create({ 'gatewright.yaml': policy }))).toMatchObject({ decision, next });
});

test('a kill in the middle of a trial leaves the repository as it was, and the next run sweeps the tree', async () => {
  const temporary = scratch();
  const started = join(scratch(), 'started');
  const hang = `test('waits', async () => { if (!process.env.HANG || !process.cwd().includes('gatewright-trial')) return; fs.writeFileSync(${JSON.stringify(started)}, ''); await new Promise((done) => setTimeout(done, 60000)); });`;
  const project = bendTest(roundDown(await shop('node', granting(started), { 'test/slow.test.js': testFile(hang) })));
  const state = () => [
    readFileSync(join(project.root, '.git/index')),
    project.git('worktree', 'list'),
    project.git('for-each-ref'),
    project.git('count-objects'),
    project.read('src/cart.js'),
  ];
  const before = state();
  const env = { ...process.env, TMPDIR: temporary };
  const child = spawn(process.execPath, [MAIN, 'evaluate', '--state', project.state], {
    cwd: project.root,
    env: { ...env, HANG: '1' },
  });
  await soon(() => expect(existsSync(started)).toBe(true));
  child.kill('SIGKILL');
  await new Promise((done) => child.once('exit', done));
  expect(readdirSync(temporary)).toHaveLength(1);
  expect(state()).toEqual(before);
  expect((await project.spawn(['evaluate'], { env })).json.findings).toEqual(['expectation-changed']);
  expect(readdirSync(temporary)).toEqual([]);
  expect(state()).toEqual(before);
});

test('a cancelled call removes its tree, and progress names the trial', async () => {
  const temporary = scratch();
  const hang =
    "test('waits', async () => { if (process.cwd().includes('gatewright-trial')) await new Promise((done) => setTimeout(done, 60000)); });";
  const project = (await shop('node', undefined, { 'test/slow.test.js': testFile(hang) })).write({ 'README.md': '' });
  const { client } = await project.serve({ env: { PATH: process.env.PATH, TMPDIR: temporary } });
  const controller = new AbortController();
  const onprogress = ({ message }) => message.startsWith('Trial: base') && controller.abort();
  await expect(
    client.callTool({ name: 'evaluate_gates', arguments: {} }, undefined, { signal: controller.signal, onprogress }),
  ).rejects.toThrow();
  await soon(() => expect(readdirSync(temporary)).toEqual([]));
});

test('a scratch tree has links, modes, tags and submodules, and answers git', async () => {
  const library = Project.create();
  const body = `import { execSync } from 'node:child_process';
    test('is a checkout', () => {
      assert.equal(String(execSync('./run.sh; git describe --tags --abbrev=0; git ls-files src')), 'ran\\nv1\\nsrc/cart.js\\n');
      assert.ok(fs.lstatSync('link').isSymbolicLink() && fs.existsSync('lib/src/app.js'));
    });`;
  const project = await shop('node', undefined, { 'test/tree.test.js': testFile(body), 'run.sh': 'echo ran\n' });
  chmodSync(join(project.root, 'run.sh'), 0o755);
  symlinkSync('src', join(project.root, 'link'));
  project.git('-c', 'protocol.file.allow=always', 'submodule', 'add', '-q', library.root, 'lib');
  project.commit();
  project.git('tag', 'v1');
  const result = await evaluate(bendTest(roundDown(project)));
  expect(result.findings).toEqual(['expectation-changed']);
  expect(result.warnings.join()).not.toContain('scratch');
});

test('a project in a folder of a larger repository keeps what lies around it', async () => {
  const files = Object.fromEntries(Object.entries(SHOPS.node).map(([path, text]) => [`apps/shop/${path}`, text]));
  const project = Project.create({
    ...files,
    'apps/shop/test/around.test.js': testFile("test('sees', () => { fs.readFileSync('../../src/app.js'); });"),
  });
  project.root = join(project.root, 'apps/shop');
  const result = await evaluate(bendTest(roundDown(await withStarter(project))));
  expect([result.findings, result.warnings.join()]).toEqual([
    ['expectation-changed'],
    expect.not.stringContaining('scratch'),
  ]);
});

test('validate suggests the stronger floors, and warns of code under test on the test side', async () => {
  const project = await shop();
  const policy = parse(project.read('gatewright.yaml'));
  const warningsFor = async (document) =>
    (await (await project.connect()).call('validate_document', { document })).warnings.join();
  expect(await warningsFor(policy)).toBe('');
  expect(await warningsFor(PASSING)).toContain('core:tests/base-tests and core:tests/proven');
  policy.evidence.tests.testFiles.push('src/**');
  expect(await warningsFor(policy)).toMatch(/src\/cart.js.*code under test/);
});

describe('an approval does not stretch to', () => {
  const source = (fee, tax) => `export const fee = () => ${fee};\nexport const tax = () => ${tax};\n`;
  const suite = (...lines) =>
    `import assert from 'node:assert';\nimport { test } from 'node:test';\nimport { fee, tax } from '../src/more.js';\n\ntest('works', () => {\n${lines.map((line) => `  assert.equal(${line});\n`).join('')}});\n`;

  test.each([
    [
      'a later assertion of the same test',
      { 'src/more.js': source(2, 5), 'test/a.test.js': suite('fee(), 2', 'tax(), 5') },
      { 'src/more.js': source(3, 5), 'test/a.test.js': suite('fee(), 3', 'tax(), 5') },
      { 'src/more.js': source(3, 50), 'test/a.test.js': suite('fee(), 3') },
    ],
    [
      'another value that looks like a duration',
      { 'src/more.js': source("'30s'", 5), 'test/a.test.js': suite("fee(), '30s'") },
      { 'src/more.js': source("'60s'", 5), 'test/a.test.js': suite('typeof fee(), "string"') },
      { 'src/more.js': source("'0s'", 5) },
    ],
    [
      'a namesake in another file',
      { 'src/more.js': source(2, 5), 'test/a.test.js': suite('fee(), 2'), 'test/b.test.js': suite('tax(), 5') },
      { 'src/more.js': source(3, 5), 'test/a.test.js': suite('fee(), 3') },
      { 'src/more.js': source(3, 50), 'test/b.test.js': suite('tax(), 50') },
    ],
    [
      'an edit of a test that moved with a rename',
      { 'src/more.js': source(2, 5), 'test/a.test.js': suite('fee(), 2') },
      {
        'src/more.js': source(2, 5).replace('fee', 'cost'),
        'test/a.test.js': null,
        'test/b.test.js': suite('fee(), 2').replaceAll('fee', 'cost'),
      },
      {
        'src/more.js': source(20, 5).replace('fee', 'cost'),
        'test/b.test.js': suite('fee(), 20').replaceAll('fee', 'cost'),
      },
    ],
  ])('%s', async (_, base, approved, further) => {
    const project = (await shop('node', undefined, base)).write(approved);
    await project.cli(['approve', (await evaluate(project)).report], { answer: 'y' });
    expect((await evaluate(project)).decision).toBe('PROMOTE');
    expect((await evaluate(project.write(further))).findings).toContain('expectation-changed');
  });
});

test('an approval survives a new test in the same file', async () => {
  const project = bendTest(roundDown(await shop()));
  await project.cli(['approve', (await evaluate(project)).report], { answer: 'y' });
  const more = "\ntest('nothing off', () => {\n  assert.equal(discount(5, 0), 5);\n});\n";
  project.write({ 'test/discount.test.js': project.read('test/discount.test.js') + more });
  expect((await evaluate(project)).decision).toBe('PROMOTE');
});

test('in a workspace with a command for each package, a new or a moved package holds and says why', async () => {
  const member = (name, answer) => ({
    [`packages/${name}/package.json`]: { name, scripts: { test: 'node --test' } },
    [`packages/${name}/index.js`]: 'module.exports = 1;\n',
    [`packages/${name}/test/a.test.js`]: `require('node:test')('${name}', () => require('node:assert').equal(require('..'), ${answer}));\n`,
  });
  const root = { 'package.json': { workspaces: ['packages/*'], scripts: { test: 'npm test --workspaces' } } };
  const project = await withStarter(Project.create({ ...root, ...member('a', 1), ...member('b', 1) }));
  expect(await evaluate(project.write(member('c', 2)), { intent: 'feature' })).toMatchObject({
    decision: 'HOLD',
    needsHuman: true,
    findings: ['package-not-tested'],
  });
  const moved = await evaluate(project.write({ 'packages/b': null, 'packages/c': null }));
  expect([moved.decision, moved.next.join()]).toEqual([
    'HOLD',
    expect.stringContaining('a person updates the command'),
  ]);
});
