import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { evalRows, junit, Project, soon } from '../../support/project.js';

const [GREEN, RED] = [junit({ a: 'passed' }), junit({ a: 'failure' })];
const write = (path, text) =>
  `fs.mkdirSync('out', { recursive: true }); fs.writeFileSync('${path}', ${JSON.stringify(text)});`;
const command = (script, more = {}) => ({
  argv: [process.execPath, '-e', script],
  outputs: ['out/junit.xml'],
  ...more,
});
const writing = (text, more = {}, then = '') => command(write('out/junit.xml', text) + then, more);

async function setUp(commands, policy = {}, settings = {}) {
  const project = Project.create({
    'gatewright.yaml': {
      gates: { floors: [{ use: 'core:tests/passing' }] },
      commands,
      evidence: { tests: { run: ['test'] } },
      ...policy,
    },
  });
  const agent = await project.connect(settings);
  return { project, agent, evaluate: (args = {}) => agent.call('evaluate_gates', args) };
}

describe('running a command', () => {
  test.each([
    ['passing results promote', writing(GREEN), 'PROMOTE', ''],
    ['an accepted exit promotes', writing(GREEN, { okExitCodes: [0, 100] }, 'process.exit(100)'), 'PROMOTE', ''],
    ['another exit holds', writing(GREEN, {}, 'process.exit(100)'), 'HOLD', '100'],
    ['failures are judged whatever the exit', writing(RED, {}, 'process.exit(1)'), 'ROLLBACK', ''],
    ['an old output is not used', command('console.error("no such module")'), 'HOLD', 'no such module'],
    ['a flood is cut to its end', command('console.log("x".repeat(2e7), "last words")'), 'HOLD', 'last words'],
    ['a cut-off output of a crash holds', writing('<testsuite>', {}, 'process.exit(1)'), 'HOLD', 'well-formed'],
    ['a missing program holds', command('', { argv: ['no-such-program-here'] }), 'HOLD', 'did not write'],
    [
      'a clean exit after the timeout holds',
      writing(GREEN, { timeoutSeconds: 1 }, 'process.on("SIGTERM", () => process.exit(0)); setInterval(() => {}, 99)'),
      'HOLD',
      'time',
    ],
    ['an edit during the run holds', writing(GREEN, {}, write('src/app.js', 'edited')), 'HOLD', 'source changed'],
  ])('%s', async (_name, test, decision, advice) => {
    const { project, evaluate } = await setUp({ test }, { provenance: 'executed' });
    project.write({ 'out/junit.xml': GREEN });
    const result = await evaluate({ evidence: ['out/junit.xml'] });
    expect(result.decision).toBe(decision);
    expect(result.next.join()).toContain(advice);
  });

  test('arguments reach the program as written, and its output stays off the protocol stream', async () => {
    const test = writing(GREEN, {}, `console.log('{"jsonrpc":'); fs.writeFileSync('out/args', process.argv[1])`);
    test.argv.push('$HOME; *');
    const { project } = await setUp({ test });
    const agent = await project.serve();
    agent.client.onerror = vi.fn();
    expect(await agent.call('evaluate_gates')).toMatchObject({ decision: 'PROMOTE', provenance: 'executed' });
    expect(project.read('out/args')).toBe('$HOME; *');
    expect(agent.client.onerror).not.toHaveBeenCalled();
  });

  test('commands are refused unless allowed and named by the policy', async () => {
    const { agent } = await setUp({ test: writing(GREEN) }, {}, { allowCommands: false });
    expect(await agent.refusal('evaluate_gates')).toContain('commands-disabled');
    expect(await agent.refusal('evaluate_gates', { run: ['other'] })).toContain('command-unknown');
  });

  test.each(['timeout', 'cancellation'])('%s ends the grandchildren too', async (how) => {
    const child = `process.on('SIGTERM', () => {}); ${write('out/beat', '')} setInterval(() => fs.appendFileSync('out/beat', '.'), 20); setTimeout(process.exit, 40000)`;
    const script = `child_process.spawn(process.execPath, ['-e', ${JSON.stringify(child)}], { stdio: 'ignore' })`;
    const { project, agent } = await setUp({ test: command(script, { timeoutSeconds: 4321 }) });
    const timers = vi.spyOn(globalThis, 'setTimeout');
    onTestFinished(() => timers.mockRestore());
    const controller = new AbortController();
    const call = agent.client
      .callTool({ name: 'evaluate_gates', arguments: {} }, undefined, { signal: controller.signal })
      .catch(() => undefined);
    await soon(() => expect(project.read('out/beat')).not.toBe(''));
    if (how === 'cancellation') controller.abort();
    else timers.mock.calls.find(([, ms]) => ms === 4_321_000)[0]();
    await call;
    await soon(async () => {
      const before = project.read('out/beat');
      await new Promise((done) => setTimeout(done, 500));
      expect(project.read('out/beat')).toBe(before);
    });
  });

  test('a long run is pending, runs once, and is picked up by the same call', async () => {
    const script = `${write('out/started', '')} fs.appendFileSync('out/runs', '.'); setInterval(() => { if (fs.existsSync('out/go')) { ${write('out/junit.xml', GREEN)} process.exit() } }, 20)`;
    const { project, evaluate } = await setUp({ test: command(script) }, {}, { patienceMs: 100 });
    expect(await evaluate()).toMatchObject({ decision: 'HOLD', pending: true });
    await soon(() => expect(existsSync(join(project.root, 'out/started'))).toBe(true));
    expect(await evaluate()).toMatchObject({ pending: true });
    project.write({ 'out/go': '' });
    await soon(async () => expect((await evaluate()).decision).toBe('PROMOTE'));
    expect(project.read('out/runs')).toBe('.');
  });
});

describe('evidence that the policy fixes', () => {
  test('cannot be swapped by running another command that writes the same file', async () => {
    const undeclared = writing(GREEN, { outputs: [] });
    const { agent, evaluate } = await setUp({ test: writing(RED), quick: writing(GREEN), undeclared });
    expect(await agent.refusal('evaluate_gates', { run: ['quick'] })).toContain('evidence-fixed');
    expect(await evaluate({ run: ['undeclared'] })).toMatchObject({
      decision: 'HOLD',
      findings: expect.arrayContaining(['output-overwritten']),
    });
  });

  test('cannot be added to by a file or a command', async () => {
    const quick = command(write('out/quick.xml', GREEN), { outputs: ['out/quick.xml'] });
    const { project, agent } = await setUp({ test: writing(GREEN), quick });
    project.write({ 'out/mine.xml': GREEN });
    for (const args of [{ evidence: ['out/mine.xml'] }, { run: ['quick'] }])
      expect(await agent.refusal('evaluate_gates', args)).toContain('evidence-fixed');
  });

  test('needs results from every command', async () => {
    const e2e = command(write('out/e2e.xml', junit({})), { outputs: ['out/e2e.xml'] });
    const { evaluate } = await setUp({ test: writing(GREEN), e2e }, { evidence: { tests: { run: ['test', 'e2e'] } } });
    expect(await evaluate()).toMatchObject({ decision: 'HOLD', findings: ['command-no-results'] });
  });

  test('needs results from every file, and a command may write them but not drop one', async () => {
    const evidence = { tests: { files: ['out/junit.xml', 'out/e2e.xml'] } };
    const { project, evaluate } = await setUp(
      { unit: writing(GREEN), wide: writing(GREEN, { outputs: ['out/*.xml'] }) },
      { evidence },
    );
    for (const content of ['[]', junit({}), null]) {
      project.write({ 'out/junit.xml': GREEN, 'out/e2e.xml': content });
      expect(await evaluate()).toMatchObject({ decision: 'HOLD', findings: ['evidence-absent'] });
    }
    project.write({ 'out/e2e.xml': GREEN });
    expect(await evaluate({ run: ['unit'] })).toMatchObject({ decision: 'PROMOTE', provenance: 'file' });
    project.write({ 'out/e2e.xml': RED });
    expect((await evaluate({ run: ['wide'] })).decision).toBe('HOLD');
  });

  test('keeps its columns and its baseline', async () => {
    const evals = { files: ['out/new.jsonl'], baseline: ['base.jsonl'], columns: { slice: 'topic' } };
    const rows = (passed) => evalRows(passed, 5, () => ({ topic: 'billing', ran: true }));
    const project = Project.create({
      'base.jsonl': rows(5),
      'gatewright.yaml': { gates: { floors: [{ use: 'core:evals/no-new-failures' }] }, evidence: { evals } },
    }).write({ 'out/new.jsonl': rows(4), 'out/old.jsonl': rows(4) });
    const agent = await project.connect();
    for (const args of [{ columns: { passed: 'ran' } }, { columns: { slice: 'id' } }, { baseline: ['out/old.jsonl'] }])
      expect(await agent.refusal('evaluate_gates', args)).toContain('evidence-fixed');
    project.write({ 'base.jsonl': rows(4), 'out/new.jsonl': rows(4) });
    expect(await agent.call('evaluate_gates', { columns: {} })).toMatchObject({
      decision: 'ROLLBACK',
      findings: expect.arrayContaining(['baseline-changed']),
    });
  });
});

test('"provenance: executed" is met by neither a file nor mapped columns', async () => {
  const { project, evaluate } = await setUp({ test: writing(GREEN) }, { provenance: 'executed', evidence: {} });
  project.write({ 'out/mine.xml': GREEN });
  for (const args of [
    { evidence: ['out/mine.xml'] },
    { run: ['test'], evidence: ['out/mine.xml'] },
    { run: ['test'], columns: { id: 'x' } },
  ])
    expect(await evaluate(args)).toMatchObject({
      decision: 'HOLD',
      provenance: 'file',
      findings: ['provenance-too-weak'],
    });
  expect((await evaluate({ run: ['test'] })).decision).toBe('PROMOTE');
});

test('a floor is skipped only when every change, at both ends of a rename, is excused', async () => {
  const gates = { floors: [{ use: 'core:tests/passing', skipWhenOnlyChanged: ['docs/**'] }] };
  const { project, evaluate } = await setUp({}, { gates, evidence: {} });
  expect((await evaluate()).decision).toBe('HOLD');
  project.write({ 'docs/a.md': 'text' });
  expect(await evaluate()).toMatchObject({ decision: 'PROMOTE', notApplicable: ['core:tests/passing'] });
  project.git('mv', 'src/app.js', 'docs/app.js');
  expect((await evaluate()).decision).toBe('HOLD');
  project.write({ '.git': null });
  const withoutGit = await project.connect({ policy: join(project.root, 'gatewright.yaml') });
  expect((await withoutGit.call('evaluate_gates')).decision).toBe('HOLD');
});
