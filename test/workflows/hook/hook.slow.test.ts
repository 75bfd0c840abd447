import { cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { countedProject } from '../../support/counted.js';
import { hook, outputOf } from '../../support/hook.js';
import { evalRows, nodeCommand, Project, scratch } from '../../support/project.js';

const broken = (value = 41) => ({ 'src/app.js': `export const answer = ${value};\n` });

const reason = expect.stringMatching(/ROLLBACK.*answers.*test\/app.test.js:7.*expected 42, got less/s);
const FLAT = { decision: 'block', reason };
const NESTED = { hookSpecificOutput: { hookEventName: 'Stop', ...FLAT } };
const cursor = (root) => ({
  cwd: undefined,
  conversation_id: 'c',
  cursor_version: '2',
  workspace_roots: [root],
  status: 'completed',
  loop_count: 0,
});

test.each([
  [
    'claude',
    () => ({ hook_event_name: 'Stop', stop_hook_active: false, permission_mode: 'default', background_tasks: [] }),
    FLAT,
  ],
  ['cursor', cursor, { followup_message: reason }],
  ['codex', (root) => ({ turn_id: 't', cwd: join(root, 'src') }), FLAT],
  ['vscode', () => ({ timestamp: '2026-01-01T00:00:00Z', sessionId: 'v', hookEventName: 'Stop' }), NESTED],
  ['vscode', () => ({ timestamp: '2026-01-01T00:00:00Z', hookEventName: 'SubagentStop' }), FLAT],
  ['copilot', () => ({ timestamp: 1, sessionId: 'p', stopReason: 'end_turn' }), FLAT],
  [
    'gemini',
    () => ({ timestamp: '2026-01-01T00:00:00Z', hook_event_name: 'AfterAgent', prompt_response: 'Done.' }),
    { decision: 'deny', reason },
  ],
  ['claude', cursor, { followup_message: reason }],
  ['claude', () => ({ timestamp: '2026-01-01T00:00:00Z', hookEventName: 'Stop' }), { ...FLAT, ...NESTED }],
])(
  'with --client %s, input %# blocks in the shape of the client that sent it, and only once',
  async (client, inputFor, shape) => {
    const { project, runs } = countedProject();
    const stop = (more = {}) =>
      hook(project.write(broken()), { ...inputFor(project.root), ...more }, ['--client', client]);
    expect(await stop()).toEqual({ code: 0, output: shape, stderr: '' });
    const { output } = await stop({ stop_hook_active: true });
    // Where no notice is shown, the agent is asked to pass it on.
    const isSilent = shape.followup_message || client === 'copilot';
    const notice = isSilent ? (output.followup_message ?? output.reason) : output.systemMessage;
    expect(notice).toMatch(
      isSilent ? /1 of 1 test failed.*pass it on/s : /ROLLBACK. The work is not done. 1 of 1 test failed/,
    );
    expect((await stop({ stop_hook_active: true })).output).toEqual({});
    expect(runs()).toBe(1);
  },
);

test("with no change nothing runs, and a verdict of the server's is reused until something that it saw changes", async () => {
  const { project, runs } = countedProject();
  expect([await outputOf(project), runs()]).toEqual([{}, 0]);
  await (await project.write({ 'README.md': '' }).connect()).call('evaluate_gates');
  expect([await outputOf(project), runs()]).toEqual([{}, 1]);
  project.write({ 'gold/junit.xml': 'ignored, and protected' });
  expect((await outputOf(project)).systemMessage).toMatch(/for you to decide.*gold\/junit.xml.*gatewright approve/s);
});

test("with no remote, the agent's own commit does not become the base, even if it loosens the policy", async () => {
  const { project, policy } = countedProject();
  project.write({ ...broken(), 'gatewright.yaml': { ...policy, gates: {} } }).commit();
  expect(await outputOf(project)).toEqual(FLAT);
});

test('a server that started earlier says where the agent began', async () => {
  const { project, runs } = countedProject();
  project.write({ 'README.md': "A person's commit." }).commit();
  await project.serve();
  expect([await outputOf(project), runs()]).toEqual([{}, 0]);
  project.write(broken()).commit();
  expect(await outputOf(project)).toEqual(FLAT);
});

test('a conversation is sent back five times at most, until the next PROMOTE', async () => {
  const { project } = countedProject();
  const decisions = [];
  for (const value of [1, 2, 3, 4, 5, 6]) decisions.push((await outputOf(project.write(broken(value)))).decision);
  expect(decisions).toEqual([...Array(5).fill('block'), undefined]);
  expect(await outputOf(project.write(broken(7)), { session_id: 'another' })).toEqual(FLAT);
  expect(await outputOf(project.write({ ...broken(42), 'README.md': '' }))).toEqual({});
  expect(await outputOf(project.write(broken(8)))).toEqual(FLAT);
});

test('the workspace is the worktree that the agent is in, also under --root', async () => {
  const { project } = countedProject();
  const worktree = project.worktree().write(broken());
  expect(await outputOf(worktree, {}, ['--root', project.root])).toEqual(FLAT);
});

test('unchanged evidence stays the same attempt', async () => {
  const policy = {
    gates: { floors: [{ use: 'core:evals/pass-rate' }] },
    evidence: { evals: { files: ['out/rows.jsonl'] } },
  };
  const project = Project.create({ 'gatewright.yaml': policy }).write({
    'notes.txt': 'one',
    'out/rows.jsonl': evalRows(20, 20),
  });
  await hook(project);
  await hook(project.write({ 'notes.txt': 'two' }));
  expect((await project.cli(['evaluate'])).json.attempt).toBe(1);
});

test.each([
  ['a plan', { permission_mode: 'plan' }, [], /only planning/],
  ['input that is not JSON', '{"cwd', [], /no verdict/],
  ['a folder that is gone', { cwd: '/no/such/folder' }, [], /root-invalid/],
  ['a wrong flag', {}, ['--nonsense'], /arguments-invalid/],
  ['a subagent that still works', { background_tasks: [{ type: 'agent' }] }, [], /background tasks/],
])('after %s the agent may stop, and the person is told', async (_, input, flags, message) => {
  const { project } = countedProject({ commands: { test: nodeCommand('setInterval(() => {}, 99)') } });
  expect(await hook(project.write(broken()), input, flags)).toMatchObject({
    code: 0,
    output: { systemMessage: expect.stringMatching(message) },
  });
});

test('input may start with a byte order mark', async () => {
  const { project } = countedProject();
  expect(await outputOf(project.write(broken()), `\ufeff${JSON.stringify({ cwd: project.root })}`)).toEqual(FLAT);
});

test('a copy of the plugin folder works by itself, and has a valid skill', async () => {
  const copy = join(scratch(), 'plugin');
  cpSync('plugin', copy, { recursive: true });
  const read = (path) => readFileSync(join(copy, path), 'utf8').replace(/\$\{CLAUDE_PLUGIN_ROOT\}/g, copy);
  const [main] = JSON.parse(read('.mcp.json')).mcpServers.gatewright.args;
  expect(JSON.parse(read('hooks/hooks.json')).hooks.Stop[0].hooks[0].command).toBe(
    `node "${main}" hook --client claude`,
  );
  const { project } = countedProject();
  expect(await outputOf(project.write(broken()), {}, [], main)).toEqual(FLAT);
  expect((await (await project.serve({ main })).call('evaluate_gates')).decision).toBe('ROLLBACK');
  expect(parse(read('skills/gatewright/SKILL.md').split('---')[1])).toMatchObject({
    name: 'gatewright',
    description: expect.stringMatching(/^.{50,1024}$/),
  });
});

test('a change that hangs the suite is sent back, and the hang is waited for once', async () => {
  const { project } = countedProject({ commands: { test: nodeCommand('setInterval(() => {}, 99)') } });
  expect((await outputOf(project.write(broken()), {}, ['--timeout', '10'])).reason).toMatch(/did not end in time/);
  expect((await outputOf(project)).systemMessage).toMatch(/has changed nothing since/);
});

test('a shell in the background does not switch it off, and two hook files act as one', async () => {
  const { project } = countedProject();
  const input = { background_tasks: [{ type: 'shell', status: 'running' }], stop_hook_active: false };
  const both = await Promise.all([outputOf(project.write(broken()), input), outputOf(project, input)]);
  expect(both).toEqual(expect.arrayContaining([FLAT, {}]));
});

test("a turn that changed nothing is not blamed for the person's edits, but what the hook sent back starts no turn", async () => {
  const { project, runs } = countedProject();
  const prompt = (text) => outputOf(project, { prompt: text }, ['--event', 'prompt']);
  project.write(broken());
  expect([await prompt('What does this do?'), await outputOf(project), runs()]).toEqual([{}, {}, 0]);
  const { reason: sent } = await outputOf(project.write(broken(40)));
  await prompt(sent);
  expect((await outputOf(project)).systemMessage).toMatch(/has changed nothing since/);
});

test.each([
  ['Claude Code', {}, {}, { systemMessage: expect.stringMatching(/The work is not done.*has a question/) }],
  ['claude -p', {}, { CLAUDE_CODE_ENTRYPOINT: 'sdk-cli' }, FLAT],
  ['Copilot CLI', { stopReason: 'end_turn' }, {}, FLAT],
])('a turn that ends with a question, in %s', async (_, input, env, output) => {
  const { project } = countedProject();
  expect(
    await outputOf(project.write(broken()), { last_assistant_message: 'Shall I go on?', ...input }, [], undefined, env),
  ).toEqual(output);
});
