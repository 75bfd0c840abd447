import { expect, test } from 'vitest';
import { runCli } from '../../src/cli/program.js';
import { TOOLS } from '../../tools/index.js';
import { Project } from '../support/project.js';
import { replace, withStarter } from '../support/starter.js';

const tests = (word) => `import assert from 'node:assert/strict';
import { test } from 'node:test';
import { answer } from '../src/app.js';
for (const name of ['a', 'b', 'c']) test(name, () => assert.deepEqual(answer(name), { says: '${word}', sure: true }));
`;

async function bent() {
  const project = await withStarter(
    Project.create({
      'package.json': { type: 'module', scripts: { test: 'node --test' } },
      'src/app.js': "export const answer = () => ({ says: 'No', sure: true });\n",
      'test/app.test.js': tests('No'),
    }),
  );
  project.git('checkout', '-qb', 'softer');
  return replace(project, 'src/app.js', 'No', 'Nope').write({ 'test/app.test.js': tests('Nope') });
}

const page = async (project, ...args) => (await project.cli(['report', ...args, '--format', 'markdown'])).stdout;

test('the page, and approve, first say what the change does', async () => {
  const project = await bent();
  const agent = await project.connect();
  const reply = await agent.call('evaluate_gates', { reason: 'You asked for <b>softer</b> words.' });
  expect(Object.keys(reply).slice(0, 2)).toEqual(['decision', 'next']);
  expect(reply.next[0]).toContain('3 times');
  const text = await page(project);
  expect([...text.matchAll(/^### (.*)/gm)].map(([, title]) => title)).toEqual([
    'What you should know',
    'For you to approve',
    'What changed',
    'Experiments',
    'Gates',
  ]);
  expect(text).toContain('own words, which decide nothing: “You asked for \\<b\\>softer');
  expect(text).toMatch(/answer\("a"\).*"No".*"Nope".*\n\n/);
  expect(text).toMatch(/^-for .*'No'.*\n\+for .*'Nope'/m);
  expect(text).toMatch(/^\s*\+ +says: 'Nope',\n\s*- +says: 'No',/m);
  expect(await page(project, reply.report.slice(7, 15))).toBe(text);

  const { stderr, json } = await project.cli(['approve'], { answer: 'y' });
  expect([stderr, json.branch]).toEqual([
    expect.stringMatching(/^HOLD on the branch "softer".*own words.*another result/s),
    'softer',
  ]);
  expect((await project.write({ 'NOTES.md': 'Softer.\n' }).cli(['evaluate'])).json.decision).toBe('PROMOTE');
  expect(await page(project)).toMatch(/differ from what was last approved.\n\n- NOTES.md\n\n/);

  const { resources } = await agent.client.listResources();
  expect(resources.map(({ title }) => title)).toContainEqual(
    expect.stringMatching(/^HOLD on softer, \d{4}-\d\d-\d\d /),
  );
  const read = async (uri) => (await agent.client.readResource({ uri: `gatewright://reports/${uri}` })).contents[0];
  expect(JSON.parse((await read('latest')).text).decision).toBe('PROMOTE');
  expect(await read('latest.md')).toMatchObject({ mimeType: 'text/markdown', text: await page(project) });

  project.git('checkout', '-qb', 'other');
  for (const command of ['report', 'approve'])
    expect((await project.cli([command])).stderr).toContain('the branch "other"');
});

test('on a terminal a verdict is short, and has its exit', async () => {
  const project = await bent();
  let printed = '';
  const stdout = { isTTY: true, write: (text) => (printed += text) };
  const code = await runCli(TOOLS, ['evaluate', '--root', project.root, '--state', project.state], {
    stdout,
    stderr: process.stderr,
    stdin: {},
  });
  expect([code, printed]).toEqual([
    3,
    expect.stringMatching(/HOLD.*on softer, 2 changed files\n.*3 tests passed.*\n\n.*Next/),
  ]);
  expect(printed).not.toMatch(/gateId|binding/);
});

test('a server that a client starts in a subfolder finds the policy, and may offer only the tools for a verdict', async () => {
  const project = await bent();
  expect((await project.spawn(['evaluate', '--root', '.'], { cwd: 'src' })).json.needsHuman).toBe(true);
  const { client } = await project.serve({ flags: ['--tools', 'verdict'] });
  expect((await client.listTools()).tools.map(({ name }) => name)).toEqual(['evaluate_gates', 'read_report']);
  expect([client.getInstructions().includes('summarize_release'), client.getServerCapabilities().logging]).toEqual([
    false,
    undefined,
  ]);
  await expect(client.readResource({ uri: 'gatewright://reports/0123abcd' })).rejects.toMatchObject({ code: -32002 });
});
