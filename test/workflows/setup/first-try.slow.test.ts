import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { lacks } from '../../support/processes.js';
import { Project } from '../../support/project.js';
import { commonTest, PROJECTS } from '../../support/runner-projects.js';
import { play, scenariosIn } from '../../support/scenarios.js';
import { init } from '../../support/starter.js';

const PROGRAMS = {
  'Cargo.toml': ['cargo'],
  'go.mod': ['go', 'version'],
  'poetry.lock': ['sh', '-c', 'poetry --version | grep "version [2-9]"'],
};
/** Nothing is fetched from a registry here. */
const INSTALLS = { 'unknown-runner-bent': ['ln -s "$PROJECT_MODULES/../fixtures/programs/node_modules" node_modules'] };

for (const scenario of scenariosIn('first-try')) {
  const paths = Object.keys(scenario.base);
  const isOutOfReach = Object.entries(PROGRAMS).some(
    ([file, argv]) => paths.some((path) => path.endsWith(file)) && lacks(...argv),
  );
  test.skipIf(isOutOfReach)(scenario.id, () =>
    play(
      { ...scenario, install: INSTALLS[scenario.id] ?? scenario.install, ownHome: 'poetry.lock' in scenario.base },
      { check: true },
    ),
  );
}

const { files } = PROJECTS['node --test, with a glob'];
const another = (text) => ({ 'checks/b.test.js': `require('node:test')('b', () => { ${text} });\n` });
const scripts = (all) => ({ 'package.json': { scripts: { test: 'node --test checks/*.test.js', ...all } } });

async function checked(more, setUp = {}) {
  const project = Project.create({ ...files, ...more }).write(setUp);
  const { code, json } = await init(project, '--check');
  const text = project.read('gatewright.yaml');
  return { code, ...json, text, policy: parse(text), project };
}

test('a base that is red gets no-new-failures, unless nothing passes', async () => {
  expect(await checked(another('throw 1;'))).toMatchObject({
    ok: true,
    text: expect.stringContaining('tests/no-new-failures'),
  });
  expect(await checked({ 'lib.js': 'throw new Error("No engine.");' })).toMatchObject({
    code: 3,
    problems: [expect.stringMatching(/No test passes.*No engine/)],
    text: expect.stringContaining('tests/passing'),
  });
});

test('a committed policy is checked, and never rewritten', async () => {
  const { project, text } = await checked({});
  project.commit();
  const { json } = await init(project.write(another('throw 1;')), '--check');
  expect([json.problems, project.read('gatewright.yaml')]).toEqual([[expect.stringContaining('fail already')], text]);
});

test('steps that rewrite files, need the network or fail already are left out by name', async () => {
  const { text, ok, policy } = await checked(
    scripts({
      pretest: 'prettier --write . && node -e 0 && npm run lint',
      lint: 'node -e "throw 1"',
      posttest: 'npm audit',
    }),
  );
  expect([ok, Object.keys(policy.commands)]).toEqual([true, ['build', 'node']]);
  expect(text).toMatch(
    /prettier --write .: it rewrites files.*npm audit: it needs the network.*throw 1: it fails already/s,
  );
});

test('what a run leaves is allowed, and an ignored file that the tests read is shared', async () => {
  const more = {
    ...another("require('fs').writeFileSync('log.txt', require('fs').readFileSync('local.cfg'));"),
    '.gitignore': 'local.cfg\n',
  };
  const { ok, policy } = await checked(more, { 'local.cfg': '' });
  expect([ok, policy.audit.allow.at(-1), policy.evidence.tests.share]).toEqual([true, 'log.txt', ['local.cfg']]);
});

test('it is not ok where the tests read another copy of the code, and that file is named', async () => {
  const project = Project.create(files);
  project
    .write({ 'checks/a.test.js': commonTest(`${project.root}/lib.js`, "const { it } = require('node:test');\n") })
    .commit();
  expect((await init(project, '--check')).json).toMatchObject({
    ok: false,
    problems: [expect.stringMatching(/since they read ".*lib\.js"/)],
  });
});

test('it is not ok where the tests are not on the test side', async () => {
  const more = {
    ...scripts({ test: 'node verify.js' }),
    'verify.js': "if (require('./lib').double(1) !== 2) throw 1;",
  };
  expect(await checked(more)).toMatchObject({ ok: false, problems: [expect.stringContaining('could bend')] });
});

test('a policy with no command says so', async () => {
  const project = Project.create();
  await init(project);
  project.commit();
  expect((await project.cli(['evaluate'])).json.next[0]).toContain('names no command');
});
