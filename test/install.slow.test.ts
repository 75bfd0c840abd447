import { execFile } from 'node:child_process';
import { cpSync, existsSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { describe, expect, test } from 'vitest';
import { evalRows, Project, scratch } from './support/project.js';

const run = promisify(execFile);
const SOURCES = [
  'LICENSE',
  'action.yml',
  'package.json',
  'package-lock.json',
  'tsconfig.json',
  'src',
  'tools',
  'scripts',
  'gate-packs',
  'profiles',
  'schemas',
  'conformance',
];

/** A repository of its own, so that packing does not rebuild the dist/ that other tests are running. */
function sourceCopy() {
  const project = Project.create({ '.gitignore': 'node_modules\ndist\n' });
  for (const path of SOURCES) cpSync(path, join(project.root, path), { recursive: true });
  project.commit();
  return project;
}

async function expectWorkingInstall(specifier) {
  const user = Project.create({ 'package.json': { name: 'user', private: true }, '.gitignore': 'node_modules\n' });
  const cwd = user.root;
  await run('npm', ['install', '--prefer-offline', specifier], { cwd });
  writeFileSync(join(cwd, 'evals.jsonl'), evalRows(36, 36));
  const { stdout } = await run(
    join(cwd, 'node_modules/.bin/gatewright'),
    ['evaluate', '--pack', 'pass-rate', '--evidence', 'evals.jsonl', '--state', user.state, '--json'],
    { cwd },
  );
  expect(JSON.parse(stdout).decision).toBe('PROMOTE');
  const program =
    "import { clopperPearsonInterval as interval } from 'gatewright'; process.stdout.write(String(interval({ events: 36, n: 36, levelBps: 9500 }).lowerBps))";
  expect((await run(process.execPath, ['--input-type=module', '-e', program], { cwd })).stdout).toBe('9026');
  for (const path of [
    '.claude-plugin/plugin.json',
    '.mcp.json',
    'LICENSE',
    'dist/main.js',
    'skills/gatewright/SKILL.md',
  ])
    expect(existsSync(join(cwd, 'node_modules/gatewright/plugin', path)), path).toBe(true);
  expect(existsSync(join(cwd, 'node_modules/gatewright/dist/types/src/index.d.ts'))).toBe(true);
  expect(readdirSync(join(cwd, 'node_modules/gatewright/dist'))).toEqual(['types']);
  const notices = readFileSync(join(cwd, 'node_modules/gatewright/plugin/dist/THIRD-PARTY-NOTICES.txt'), 'utf8');
  for (const notice of notices.split('\n\n----\n\n'))
    expect(notice).toMatch(/permission|licensed under|redistribution/i);
}

// These fetch from the registry, so they run in CI only.
describe.runIf(process.env.CI)('installed outside the checkout', () => {
  test('from npm pack', async () => {
    const [{ root }, folder] = [sourceCopy(), scratch()];
    symlinkSync(resolve('node_modules'), join(root, 'node_modules'));
    await run('npm', ['pack', '--pack-destination', folder], { cwd: root });
    await expectWorkingInstall(join(folder, readdirSync(folder)[0]));
  });

  test('from a git URL', async () => {
    await expectWorkingInstall(`git+file://${sourceCopy().root}`);
  });

  test('globally, from a git URL', async () => {
    const prefix = scratch();
    await run(
      'npm',
      ['install', '--global', '--prefer-offline', '--prefix', prefix, `git+file://${sourceCopy().root}`],
      { cwd: prefix },
    );
    const { root } = Project.create({ 'package.json': { scripts: { test: 'node --test' } } });
    await run(join(prefix, 'bin/gatewright'), ['init', '--ci', 'github'], { cwd: root });
    expect((await run('tar', ['-tzf', '.github/gatewright.tgz'], { cwd: root })).stdout).toMatch(/^LICENSE$/m);
  });
});
