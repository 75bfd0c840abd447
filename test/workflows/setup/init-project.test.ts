import { existsSync, mkdirSync, readdirSync, symlinkSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { matcher } from '../../../src/core/globs.js';
import { MAIN, Project, scratch } from '../../support/project.js';

const init = (project, ...flags) => project.cli(['init', ...flags], { shared: ['--root', project.root, '--json'] });
const using = (name, rest = {}) => ({ 'package.json': { type: 'module', devDependencies: { [name]: '*' }, ...rest } });

test.each([
  ['node', { 'package.json': {} }, ['node.config.json'], ['package.json']],
  ['vitest', using('vitest'), ['vitest.config.ts', 'vite.config.js', '.npmrc'], ['package.json']],
  ['jest', using('jest'), ['jest.config.js', 'package.json'], []],
  ['jest', { ...using('jest'), 'jest.config.js': '' }, ['jest.config.js'], ['package.json']],
  ['mocha', using('mocha', { mocha: { spec: 'test' } }), ['.mocharc.yml', 'package.json'], []],
  [
    'pytest',
    { 'pyproject.toml': '' },
    ['pyproject.toml', 'pytest.ini', 'pytest.toml', 'conftest.py', 'shop/tests/conftest.py'],
    ['.venv/lib/python3.12/site-packages/numpy/conftest.py'],
  ],
  ['go', { 'go.mod': '' }, ['go.work'], ['main.go']],
  ['maven', { 'pom.xml': '' }, ['pom.xml', 'core/pom.xml', '.mvn/maven.config'], []],
  ['cargo', { 'Cargo.toml': '' }, ['.config/nextest.toml', '.cargo/config.toml'], []],
  ['', {}, [], []],
  ['node,go', { 'package.json': {}, 'go.mod': '' }, ['node.config.json', 'go.work'], []],
])('init finds [%s] and writes a valid policy that protects its configuration', async (found, files, guarded, free) => {
  const project = Project.create(files);
  const { code, json } = await init(project);
  expect([code, json.found.join(), json.written]).toEqual([0, found, ['gatewright.yaml']]);
  expect(json.next.join()).toContain('Commit gatewright.yaml');
  expect(project.read('gatewright.yaml')).toMatch(/^# /);
  expect((await project.cli(['validate', 'gatewright.yaml'])).json).toMatchObject({ valid: true, problems: [] });
  const protects = matcher(parse(project.read('gatewright.yaml')).protect);
  expect([...guarded, ...free, 'src/app.js'].filter(protects)).toEqual(guarded);
});

test.each([
  ['claude', '.mcp.json', (text) => JSON.parse(text).mcpServers.gatewright.args],
  ['cursor', '.cursor/mcp.json', (text) => JSON.parse(text).mcpServers.gatewright.args],
  ['vscode', '.vscode/mcp.json', (text) => JSON.parse(text).servers.gatewright.args],
  ['codex', '.codex/config.toml', (text) => JSON.parse(/^\[mcp_servers.gatewright]\n.*\nargs = (.*)/.exec(text)[1])],
])('init configures %s, and overwrites nothing', async (client, path, argsIn) => {
  const project = Project.create();
  expect((await init(project, '--client', client)).json.written).toEqual(['gatewright.yaml', path]);
  expect(argsIn(project.read(path))).toEqual([MAIN, 'serve', '--root', project.root, '--allow-commands']);
  project.write({ 'gatewright.yaml': 'mine', [path]: 'mine' });
  const { json } = await init(project, '--client', client);
  expect(json).toMatchObject({ written: [], kept: ['gatewright.yaml', path] });
  expect(json.next.join()).toContain(`${path} exists, so add this`);
  expect([project.read('gatewright.yaml'), project.read(path)]).toEqual(['mine', 'mine']);
});

test.each([
  ['node:test', { 'package.json': { type: 'module' } }, 'node.config.json'],
  ['vitest', using('vitest'), 'vitest.config.js'],
])('the starter policy judges a real %s project', async (runner, files, configuration) => {
  const project = Project.create({
    ...files,
    '.gitignore': 'node_modules/\n',
    'test/app.test.js': `import { test } from '${runner}'; import { equal } from 'node:assert';
      import { answer } from '../src/app.js'; test('answers', () => equal(answer, 42));`,
  });
  mkdirSync(join(project.root, 'node_modules/.bin'), { recursive: true });
  for (const path of ['node_modules/vitest', 'node_modules/.bin/vitest'])
    symlinkSync(resolve(path), join(project.root, path));
  await init(project);
  const trial = await project.cli(['evaluate', '--policy', join(project.root, 'gatewright.yaml')]);
  expect(trial.json, trial.stdout + trial.stderr).toMatchObject({ decision: 'PROMOTE', provenance: 'executed' });
  project.commit();
  project.write({ 'src/app.js': 'export const answer = 41;\n' });
  expect((await project.cli(['evaluate'])).json).toMatchObject({ decision: 'ROLLBACK', needsHuman: false });
  project.write({ 'src/app.js': 'export const answer = 6 * 7;\n', [configuration]: 'export default {};' });
  expect((await project.cli(['evaluate'])).json).toMatchObject({ decision: 'ROLLBACK', needsHuman: true });
});

test('init asks for the ignore lines that are missing, and no others', async () => {
  const project = Project.create({ ...using('vitest'), '.gitignore': '/node_modules\r\nbug-reports/\r\n' });
  expect((await init(project)).json.next).toContain('Add to .gitignore: reports/');
});

test('init writes nothing outside the project, and refuses by code what it cannot write', async () => {
  const [project, outside] = [Project.create({ '.vscode': 'a file' }), scratch()];
  symlinkSync(outside, join(project.root, '.cursor'));
  expect((await init(project, '--client', 'cursor')).json.kept).toEqual(['.cursor/mcp.json']);
  expect(readdirSync(outside)).toEqual([]);
  expect((await init(project, '--client', 'vscode')).stderr).toMatch(/^write-failed: \.vscode\/mcp\.json/);
  project.root = join(project.home, 'mistyped');
  expect((await init(project)).stderr).toMatch(/^root-invalid: /);
  expect(existsSync(project.root)).toBe(false);
});
