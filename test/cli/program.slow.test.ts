import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { expect, test } from 'vitest';
import { buildProgram } from '../../src/cli/program.js';
import { TOOLS } from '../../tools/index.js';
import { evalRows, junit, MAIN, Project } from '../support/project.js';

const treeOf = (command, words = []) => [
  { command, words },
  ...command.commands.flatMap((child) => treeOf(child, [...words, child.name()])),
];

test('every command has an example in its help, using only flags that the help lists', async () => {
  const project = Project.create();
  const tree = treeOf(buildProgram(TOOLS, {}));
  expect(tree.length).toBeGreaterThan(25);
  for (const { command, words } of tree) {
    const { code, stdout } = await project.cli([...words, '--help'], { shared: [] });
    const [help, example = ''] = stdout.split(/^Examples?:/m);
    expect.soft([code, example], words.join(' ')).toEqual([0, expect.stringContaining(words.join(' '))]);
    if (command.commands.length === 0)
      for (const flag of example.match(/--[\w-]+/g) ?? []) expect.soft(help).toContain(flag);
  }
});

test('exits are 0 for PROMOTE or ok, 2 for refused or invalid, 3 for HOLD or not verified, 4 for ROLLBACK', async () => {
  const project = Project.create({ 'bad.yaml': 'kind: GatePack\n' }).write({
    'out/good.jsonl': evalRows(36, 36, (at) => ({ id: `good-${at}` })),
    'out/thin.jsonl': evalRows(20, 20),
    'out/bad.jsonl': evalRows(150, 200),
  });
  const judge = 'evaluate --pack core:evals/pass-rate --evidence';
  const { report, binding } = (await project.cli(`${judge} out/bad.jsonl --change-id other`.split(' '))).json;
  for (const [line, code, stderr = /^$/] of [
    [`${judge} out/good.jsonl`, 0],
    [`${judge} out/thin.jsonl`, 3],
    [`${judge} out/thin.jsonl --param minPassRateBps=8000`, 0],
    [`${judge} out/bad.jsonl`, 4],
    ['evaluate', 3],
    [`report ${report}`, 0],
    [`verify ${report}`, 4],
    ['packs tests', 0],
    ['plan --threshold-bps 9000 --expected-bps 10000', 0],
    ['validate bad.yaml', 2],
    [`report ${binding} --format html`, 2, /^[a-z-]+: /],
    ['report --format html', 0],
    [`${judge} out/absent.jsonl`, 2, /^[a-z-]+: .*absent/],
    [`${judge} out/good.jsonl --param minPassRateBps`, 2, /^arguments-invalid: --param takes name=value/],
    [`${judge} out/good.jsonl --param minPassRateBps=`, 2, /^arguments-invalid: /],
    [`${judge} out/good.jsonl --now 2020-01-01`, 2, /^arguments-invalid: /],
    ['evaluate out/good.jsonl', 2, /^arguments-invalid: /],
    ['evaluat', 2, /^arguments-invalid: /],
    ['serve --http --port many', 2, /^arguments-invalid: /],
    ['serve --port 7423', 2, /^arguments-invalid: --port needs --http/],
  ])
    expect
      .soft(await project.cli(line.split(' ')), line)
      .toMatchObject({ code, stderr: expect.stringMatching(stderr) });
  const text = await project.spawn(`${judge} out/bad.jsonl`.split(' '), { shared: ['--state', project.state] });
  expect(text).toMatchObject({ code: 4, stdout: expect.stringMatching(/^decision: ROLLBACK\n/) });
});

test('a long run shows progress on a terminal and wipes it, and shows none in a pipe', async () => {
  const script = `setTimeout(() => require('node:fs').writeFileSync('junit.xml', '${junit({ adds: 'passed' })}'), 1100)`;
  const commands = { slow: { argv: [process.execPath, '-e', script], outputs: ['junit.xml'] } };
  const project = Project.create({ 'gatewright.yaml': { commands } });
  const args = ['evaluate', '--pack', 'core:tests/passing', '--run', 'slow'];
  const { code, stderr } = await project.cli(args, { answer: '' });
  expect([code, stderr.slice(-4)]).toEqual([0, '\r\x1b[K']);
  expect(stderr).toMatch(/slow.* \(\d+ s\)/);
  expect(await project.cli(args)).toMatchObject({ code: 0, stderr: '' });
});

test.runIf(existsSync('/dev/full')).each([
  ['a full disk', '"$@" > /dev/full', 'ENOSPC'],
  ['a closed pipe', 'set -o pipefail; { sleep 0.1; "$@"; } | true', 'EPIPE'],
])('output that %s does not take is no success', (_, script, code) => {
  const { root, state } = Project.create();
  const { status, stderr } = spawnSync(
    'bash',
    ['-c', script, 'bash', process.execPath, MAIN, 'packs', '--root', root, '--state', state],
    { encoding: 'utf8' },
  );
  expect([status, stderr]).toEqual([2, expect.stringMatching(`^output-failed: .*${code}`)]);
});
