import { existsSync, readdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { matcher } from '../../../src/core/globs.js';
import { Project, scratch } from '../../support/project.js';
import { init } from '../../support/starter.js';

const using = (name, rest = {}) => ({ 'package.json': { type: 'module', devDependencies: { [name]: '*' }, ...rest } });
const scripted = (scripts, rest = {}) => ({ 'package.json': { scripts, ...rest } });

async function policyFor(files) {
  const project = Project.create(files);
  const { code, json } = await init(project);
  expect([code, json.written]).toEqual([0, ['gatewright.yaml']]);
  expect(json.next.at(-1)).toContain('Commit gatewright.yaml');
  expect((await project.cli(['validate', 'gatewright.yaml'])).json).toMatchObject({ valid: true, problems: [] });
  return { found: json.found.join(), ...parse(project.read('gatewright.yaml')) };
}

test.each([
  ['node', { 'package.json': {} }, ['node.config.json', 'test/a.js', 'src/a.test.js', '.npmrc']],
  ['vitest', using('vitest'), ['vitest.config.ts', 'vite.config.js', 'src/__mocks__/a.ts']],
  ['jest', using('jest'), ['jest.config.js', 'package.json', 'src/__snapshots__/a.snap']],
  ['mocha', using('mocha'), ['.mocharc.yml']],
  ['pytest', { 'pyproject.toml': '' }, ['pytest.ini', 'pytest.toml', 'shop/conftest.py', 'pytest.py']],
  ['go', { 'go.mod': '' }, ['a/a_test.go', 'a/testdata/x']],
  ['maven', { 'pom.xml': '' }, ['core/src/test/java/A.java', '.mvn/maven.config']],
  ['gradle', { 'build.gradle.kts': '' }, ['app/src/test/kotlin/A.kt']],
  ['dotnet', { 'Shop.sln': '', 'Checks/Checks.csproj': 'Microsoft.NET.Test.Sdk' }, ['Checks/A.cs']],
  ['cargo', { 'Cargo.toml': '' }, ['tests/a.rs', '.cargo/config.toml']],
  ['go', { 'package.json': {}, 'go.mod': '' }, []],
  ['node,go', { 'package.json': {}, 'a.test.js': '', 'go.mod': '' }, []],
])('init finds %s, and writes the strong floors with its test side', async (runners, files, testSide) => {
  const { found, gates, evidence, protect } = await policyFor(files);
  expect([found, protect]).toEqual([runners, []]);
  expect(gates.floors.map(({ use }) => use)).toEqual([
    'core:tests/passing',
    'core:tests/base-tests',
    'core:tests/proven',
    'core:tests/same-behaviour',
    'core:tests/not-gamed',
    'core:tests/strength',
  ]);
  expect([...testSide, 'src/app.js', 'src/contest.py'].filter(matcher(evidence.tests.testFiles))).toEqual(testSide);
});

test('with no runner that it knows, init still writes a valid policy', async () => {
  expect((await policyFor({})).found).toBe('');
  expect((await policyFor(scripted({ test: 'uvu' }))).evidence.tests.run).toEqual(['test']);
});

test('a helper folder is test side only if no source imports it and no test is about it', async () => {
  const { evidence } = await policyFor({
    'package.json': {},
    'src/app.js': "import '../fixtures/prices.js';\nimport '../test/seed.js';",
    'fixtures/prices.js': '',
    'test/seed.js': '',
    'support/tickets.js': '',
    'test/tickets.test.js': '',
    'testkit/check.js': '',
    'src/mocks/server.js': '',
  });
  const paths = ['fixtures/prices.js', 'test/seed.js', 'support/tickets.js', 'testkit/check.js', 'src/mocks/server.js'];
  expect(paths.filter(matcher(evidence.tests.testFiles))).toEqual(['testkit/check.js']);
});

test('init follows the test script through other scripts, with its flags, variables and package manager', async () => {
  const { commands, evidence } = await policyFor({
    ...scripted({
      pretest: 'node gen.js',
      test: 'yarn lint && cross-env TZ=UTC yarn unit --runInBand 2>&1',
      lint: 'eslint .',
      unit: 'jest -u --config "my config.js"',
    }),
    'yarn.lock': '',
  });
  expect(commands.jest).toMatchObject({
    env: { TZ: 'UTC' },
    argv: [
      'yarn',
      'run',
      'jest',
      '--ci',
      '--json',
      '--outputFile=jest-results.json',
      '--watchAll=false',
      '--config',
      'my config.js',
      '--runInBand',
    ],
  });
  expect(evidence.tests.prepare.map((name) => commands[name].argv)).toEqual([['node', 'gen.js']]);
  expect(evidence.commands.run.map((name) => commands[name].argv)).toEqual([['yarn', 'run', 'eslint', '.']]);
});

test('init runs the packages of a Turborepo itself, and builds them with its cache off', async () => {
  const { commands } = await policyFor({
    ...scripted({ test: 'turbo run test', build: 'turbo run build' }, { workspaces: ['apps/*'] }),
    'turbo.json': {},
    'apps/web/package.json': { name: 'web', scripts: { test: 'vitest' }, dependencies: { ui: '*' } },
    'apps/ui/package.json': { name: 'ui', main: 'dist/index.js', scripts: { test: 'mocha' } },
  });
  expect(commands).toMatchObject({
    build: { env: { TURBO_FORCE: 'true' } },
    'vitest-web': { cwd: 'apps/web', outputs: ['apps/web/reports/junit.xml'] },
    'mocha-ui': { cwd: 'apps/ui' },
  });
  expect(commands['vitest-web'].argv).toContain('--reporter=default');
});

test('in a subfolder, init sets up the repository around it', async () => {
  const project = Project.create({ 'package.json': {} });
  expect((await project.spawn(['init'], { cwd: 'src' })).json.found).toEqual(['node']);
  expect(project.read('gatewright.yaml')).toMatch(/^# /);
});

test.each([
  ['claude', '.mcp.json'],
  ['cursor', '.cursor/mcp.json'],
  ['vscode', '.vscode/mcp.json'],
  ['codex', '.codex/config.toml'],
  ['copilot', '.mcp.json'],
  ['gemini', '.gemini/settings.json'],
])('init configures %s for a team, and overwrites nothing', async (client, path) => {
  const project = Project.create();
  expect((await init(project, '--client', client)).json.written).toEqual(['gatewright.yaml', path]);
  expect(project.read(path)).toMatch(/"gatewright".*"serve",\s*"--allow-commands".*GATEWRIGHT_STATE/s);
  expect(project.read(path)).not.toMatch(/"\//);
  project.write({ 'gatewright.yaml': 'mine', [path]: 'mine' });
  const { json } = await init(project, '--client', client);
  expect(json).toMatchObject({ written: [], kept: ['gatewright.yaml', path] });
  expect(json.next.join()).toContain(`${path} exists, so add this`);
  expect([project.read('gatewright.yaml'), project.read(path)]).toEqual(['mine', 'mine']);
});

const command = (client) => ({ type: 'command', command: `gatewright hook --client ${client}` });
test.each([
  ['claude', '.claude/settings.json', { hooks: { Stop: [{ hooks: [{ ...command('claude'), timeout: 600 }] }] } }],
  [
    'cursor',
    '.cursor/hooks.json',
    { version: 1, hooks: { stop: [{ command: command('cursor').command, timeout: 600, loop_limit: 5 }] } },
  ],
  ['codex', '.codex/hooks.json', { hooks: { Stop: [{ hooks: [{ ...command('codex'), timeout: 600 }] }] } }],
  ['vscode', '.github/hooks/gatewright.json', { hooks: { Stop: [{ ...command('vscode'), timeout: 600 }] } }],
  [
    'copilot',
    '.github/hooks/gatewright.json',
    { version: 1, hooks: { agentStop: [{ ...command('copilot'), timeoutSec: 600 }] } },
  ],
  [
    'gemini',
    '.gemini/settings.json',
    { hooks: { AfterAgent: [{ hooks: [{ ...command('gemini'), timeout: 600_000 }] }] } },
  ],
])("init adds %s's hook once, and protects its file", async (client, path, settings) => {
  const project = Project.create();
  await init(project, '--client', client, '--hook');
  await init(project, '--client', client, '--hook');
  expect(JSON.parse(project.read(path))).toMatchObject(settings);
  expect(parse(project.read('gatewright.yaml')).protect).toContain(path);
});

test('a hook joins the settings and the policy that are there, with their comments', async () => {
  const settings = '{\n    // Ours.\n    "model": "m",\n    "hooks": { "Stop": [{ "hooks": [] }] }\n}\n';
  const project = Project.create({
    '.claude/settings.json': settings,
    'gatewright.yaml': '# Ours.\nprotect: [gold]\n',
  });
  expect((await init(project, '--hook')).json.updated).toEqual(['.claude/settings.json', 'gatewright.yaml']);
  expect(JSON.parse(project.read('.claude/settings.json').replace('// Ours.', ''))).toMatchObject({
    model: 'm',
    hooks: { Stop: [{ hooks: [] }, { hooks: [command('claude')] }] },
  });
  expect(project.read('.claude/settings.json')).toContain('// Ours.');
  expect(project.read('gatewright.yaml')).toBe('# Ours.\nprotect:\n  - gold\n  - .claude/settings.json\n');
});

test('init adds the ignore lines that are missing, and no others, and makes the folder for reports', async () => {
  const project = Project.create({ ...using('vitest'), '.gitignore': '/node_modules\r\nbug-reports/' });
  await init(project);
  expect(project.read('.gitignore')).toBe('/node_modules\r\nbug-reports/\r\n/reports/junit.xml\r\n');
  expect(existsSync(join(project.root, 'reports'))).toBe(true);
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

test.each([
  [
    "Mocha's arguments",
    scripted({ test: 'mocha --require ./boot.js "src/**/*.mocha.js"' }),
    ['boot.js', 'src/a.mocha.js'],
  ],
  [
    "Jest's settings",
    { ...using('jest'), 'jest.config.js': 'export default { setupFilesAfterEnv: ["<rootDir>/config/after.js"] };' },
    ['config/after.js'],
  ],
  [
    "Vitest's settings and the usual names of helpers",
    {
      ...using('vitest', { exports: { require: './src/app.js' } }),
      'vite.config.ts':
        "export default { test: { setupFiles: './src/boot.ts', coverage: { include: ['src/*.js'] } } };",
    },
    ['src/boot.ts', 'src/setupTests.ts', 'src/test-utils.ts', 'src/fee.cases.json'],
  ],
  [
    "pytest's settings",
    { 'pytest.ini': '[pytest]\npython_files = check_*.py *.py\n' },
    ['shop/check_a.py', 'shop/tests.py'],
  ],
  ["Go's own assertions", { 'go.mod': '', 'a_test.go': '' }, ['internal/assert/equal.go']],
])('init finds the test side in %s', async (_, files, testSide) => {
  const { evidence } = await policyFor({ ...files, ...Object.fromEntries(testSide.map((path) => [path, ''])) });
  expect([...testSide, 'src/app.js', 'shop/cart.py'].filter(matcher(evidence.tests.testFiles))).toEqual(testSide);
});

test('a runner behind a wrapper is run itself, beside the script', async () => {
  const { evidence, commands } = await policyFor(using('vitest', { scripts: { test: 'ts-scripts test' } }));
  expect([evidence.tests.run, commands.test.argv.at(-2)]).toEqual([['test', 'vitest'], 'ts-scripts']);
});

test.each([
  ['protect: [gold, "*.csv"]\n', 'protect:\n  - gold\n  - "*.csv"\n  - .claude/settings.json\n'],
  ['protect:\n    - gold # Labels.\n', 'protect:\n    - gold # Labels.\n    - .claude/settings.json\n'],
  ['protect:\n', 'protect:\n  - .claude/settings.json\n'],
])('protecting a file edits %j and no other line', async (before, after) => {
  const around = (list) => `gates: { floors: [] } # Kept.\n${list}\n# Also kept.\nretries: count\n`;
  const project = Project.create({ 'gatewright.yaml': around(before) });
  await init(project, '--hook');
  expect(project.read('gatewright.yaml')).toBe(around(after));
});

test('run again, it adds the floors that an older policy lacks, but none that is commented out', async () => {
  const older =
    'gates:\n  floors:\n    - use: core:tests/base-tests # Kept.\n    # - use: core:tests/strength\n\nprotect: []\n';
  const project = Project.create({ 'gatewright.yaml': older });
  expect((await init(project)).json.updated).toEqual(['gatewright.yaml']);
  const text = project.read('gatewright.yaml');
  expect(parse(text).gates.floors.map(({ use }) => use)).toEqual(
    ['base-tests', 'same-behaviour', 'not-gamed'].map((name) => `core:tests/${name}`),
  );
  expect(text).toContain('base-tests # Kept.\n');
  expect((await init(project)).json.updated).toEqual([]);
});
