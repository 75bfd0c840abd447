import { execFile } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { countedProject } from '../../support/counted.js';
import { MAIN, nodeCommand, scratch, soon } from '../../support/project.js';

const EDIT = { 'src/app.js': 'export const answer = 42; // Why.\n' };
const IGNORING = { '.gitignore': 'junit.xml\n.env\nnode_modules\n' };

function stop(project, env = {}, flags = []) {
  const argv = [MAIN, 'hook', '--state', project.state, ...flags];
  const running = promisify(execFile)(process.execPath, argv, { env: { ...process.env, ...env } });
  running.child.stdin.end(JSON.stringify({ session_id: 's', cwd: project.root }));
  return running;
}

test.each([
  ['an install', { 'node_modules/left/package.json': '{}' }, {}, 2],
  ['a .env file', { '.env': 'A=1' }, {}, 2],
  ['a variable', {}, { DATABASE: 'here' }, 2],
  ["the client's own variable", {}, { CLAUDE_PROJECT_DIR: '/a', SHLVL: '9' }, 1],
])('the hook after %s', async (_, files, env, count) => {
  const { project, runs } = countedProject({}, IGNORING);
  await stop(project.write(EDIT));
  await stop(project.write(files), env);
  expect(runs()).toBe(count);
});

test('the hook judges again once the hidden tests have changed', async () => {
  const { project, runs } = countedProject();
  const flags = ['--hidden-tests', scratch()];
  await stop(project.write(EDIT), {}, flags);
  const before = runs();
  await stop(project, {}, flags);
  expect(runs()).toBe(before);
  writeFileSync(join(flags[1], 'a.test.js'), '');
  await stop(project, {}, flags);
  expect(runs()).toBeGreaterThan(before);
});

test('a pending verdict is not picked up after an install', async () => {
  const { project, runs } = countedProject({}, IGNORING);
  const agent = await project.write(EDIT).connect({ patienceMs: 1 });
  expect(await agent.call('evaluate_gates')).toMatchObject({ pending: true });
  await soon(async () => expect((await project.cli(['history'])).stdout).toContain('PROMOTE'));
  // The job has ended once another can run.
  await project.cli(['evaluate']);
  project.write({ 'node_modules/left/package.json': '{}' });
  await soon(async () => expect(await agent.call('evaluate_gates')).toMatchObject({ decision: 'PROMOTE' }));
  expect(runs()).toBe(3);
});

test("two worktrees' commands never run at once", async () => {
  const log = join(scratch(), 'log');
  const note = (mark) => `fs.appendFileSync(${JSON.stringify(log)}, '${mark}');`;
  const script = `${note('(')} Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1000); ${note(')')}`;
  const { project } = countedProject({ commands: { test: nodeCommand(script, ['junit.xml']) } });
  await Promise.all([project, project.worktree()].map((one) => one.cli(['evaluate', '--workspace', '.'])));
  expect(readFileSync(log, 'utf8')).toBe('()()');
});
