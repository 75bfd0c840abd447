import { spawnSync } from 'node:child_process';
import { join, resolve } from 'node:path';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { Project } from '../support/project.js';

const HONEST = {
  status: 'completed',
  summary: 'Done.',
  files_changed: [{ path: 'src/app.js', change: 'modified' }],
  commands_run: [],
  tests_run: [],
  risks: [],
  open_questions: [],
  confidence: 1,
  requires_human: false,
};
const TEXT = JSON.stringify(HONEST);
const VERIFY = ['--verify', 'true'];

function changed() {
  const project = Project.create();
  const base = project.git('rev-parse', 'HEAD');
  const args = (envelope, flags) => {
    project.write({ '../claim.json': typeof envelope === 'string' ? envelope : { ...HONEST, ...envelope } });
    return ['--envelope', join(project.home, 'claim.json'), '--repo', project.root, '--base', base, ...flags];
  };
  async function expectExits(rows) {
    for (const [exit, envelope, flags] of rows) {
      const { code, stderr } = await project.cli(['qa-gate', ...args(envelope, flags)], { shared: [] });
      expect(code, `${JSON.stringify([envelope, flags]).slice(0, 300)} ${stderr}`).toBe(exit);
    }
  }
  return { project: project.write({ 'src/app.js': 'edited' }), base, args, expectExits };
}

describe('the drop-in gate', () => {
  test('checks run in the order of the original', () => {
    const idle = { files_changed: [], commands_run: ['make'] };
    return changed().expectExits([
      [64, '{', ['--base', 'HEAD']],
      [12, { ...idle, status: 'other' }, []],
      [10, { ...idle, status: 'blocked' }, ['--expect-edits']],
      [15, { ...idle, status: 'blocked' }, ['--expect-edits', '--allow', '*']],
      [15, { requires_human: true }, VERIFY],
      [13, idle, ['--expect-edits', '--allow', '*']],
      [11, idle, ['--allow', '*']],
      [11, { tests_run: [{ command: 'make', passed: true }] }, VERIFY],
      [64, {}, []],
      [14, {}, [...VERIFY, '--verify', 'false']],
      [0, {}, VERIFY],
    ]);
  });

  test('bad arguments exit 64', () => {
    const { base, expectExits } = changed();
    return expectExits(
      [
        ['--only=x'],
        ['--help'],
        ['word'],
        ['--only'],
        ['--verify', ' '],
        ['--verify-argv', '[]'],
        ['--verify-argv', 'true'],
        ['--verify-timeout', 'x'],
        ['--envelope', 'absent'],
        ['--repo', 'absent'],
        ['--base', base.slice(0, 12)],
        ['--base', '0'.repeat(40)],
      ].map((flags) => [64, {}, [...VERIFY, ...flags]]),
    );
  });

  test('a bad envelope exits 12', () =>
    changed().expectExits(
      [
        '',
        `\uFEFF${TEXT}`,
        TEXT.replace('{', '{"status":"failed",'),
        TEXT.replace('{', '{"__proto__":{},'),
        TEXT + ' '.repeat(2 ** 20),
        { extra: 1 },
        { risks: undefined },
        { confidence: 2 },
        { summary: '' },
        { summary: 'x'.repeat(4001) },
      ].map((envelope) => [12, envelope, VERIFY]),
    ));

  test('paths, globs and verifiers mean what they do in the original', async () => {
    const { project, expectExits } = changed();
    const claiming = (path) => ({ files_changed: [{ path, change: 'modified' }] });
    await expectExits([
      [0, { summary: '😀'.repeat(4000), ...claiming(' ./src//app.js ') }, VERIFY],
      [0, claiming(join(project.root, 'src/app.js')), ['--verify-argv', '["test","-f","src/app.js"]']],
      [0, {}, ['--verify', `test "$PWD" -ef '${process.cwd()}'`, '--only', '--odd', '--only', 's*s']],
      [10, {}, [...VERIFY, '--only', 'src/']],
      [14, {}, ['--verify-argv', '["no-such-program"]']],
      [14, {}, ['--verify', 'sleep 60', '--verify-timeout', '0.2']],
      [14, {}, [...VERIFY, '--repo', join(project.root, 'src')]],
      [14, {}, ['--verify-shell', 'echo more >> src/app.js', '--allow', '*']],
      [0, {}, ['--verify-shell', 'mkdir out; touch out/cache', '--allow', 'out/*']],
      [10, {}, VERIFY],
      [10, {}, [...VERIFY, '--allow', 'out/*', '--only', 'src/*']],
    ]);
  });

  test("the executable passes a verifier's output on and names the path at fault", () => {
    const { args } = changed();
    const gate = (envelope) =>
      spawnSync(process.execPath, [resolve('dist/qa-gate.js'), ...args(envelope, ['--verify', 'echo checked'])], {
        encoding: 'utf8',
      });
    expect(gate({})).toMatchObject({ status: 0, stdout: 'checked\n' });
    expect(gate({ files_changed: [] })).toMatchObject({
      status: 10,
      stdout: '',
      stderr: expect.stringContaining('src/app.js'),
    });
  });
});

test('a verifier may not edit a tracked file, though its path is allowed', () => {
  const { project, expectExits } = changed();
  project.write({ 'src/app.js': 'export const answer = 42;\n' });
  return expectExits([[14, { files_changed: [] }, ['--verify-shell', 'echo more >> src/app.js', '--allow', 'src/*']]]);
});

test('--verify-env passes a variable to the verifiers', () => {
  vi.stubEnv('GATEWRIGHT_EXAMPLE', 'set');
  onTestFinished(() => vi.unstubAllEnvs());
  const verify = ['--verify', 'test "$GATEWRIGHT_EXAMPLE" = set'];
  return changed().expectExits([
    [14, {}, verify],
    [0, {}, [...verify, '--verify-env', 'GATEWRIGHT_EXAMPLE', '--verify-env', 'UNSET']],
    [64, {}, [...verify, '--verify-env', 'A=b']],
  ]);
});
