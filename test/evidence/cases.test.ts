import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { dataPath, noData, Project } from '../support/project.js';

const CASES = JSON.parse(readFileSync('fixtures/cases/results.json', 'utf8'));

test.each(Object.entries(CASES))('%s', async (_, { policy, base, change, results, expected, mentions }) => {
  const project = Project.create({
    'src/app.js': null,
    '.gitignore': 'out/\ncoverage/\n.cache/\n',
    ...base,
    'gatewright.yaml': policy,
  });
  const here = (files = {}) =>
    Object.fromEntries(
      Object.entries(files).map(([path, text]) => [path, text?.replaceAll('{{root}}', project.root) ?? null]),
    );
  project.write(here(base)).commit();
  const { json, code, stdout, stderr } = await project.write(here(change)).write(here(results)).cli(['evaluate']);
  expect(expected, stdout + stderr).toContain(code === 2 ? 'refused' : json.decision);
  expect(stdout + stderr).not.toMatch(/stale-results|internal-error/);
  if (mentions) expect(stdout + stderr).toMatch(new RegExp(mentions));
});

test.skipIf(noData)('real files of the Java, Go, .NET and Ruby formats give their counts', async () => {
  const project = Project.create();
  const agent = await project.connect();
  const files = Object.entries(JSON.parse(readFileSync(dataPath('more-results', 'expected.json'), 'utf8')).files);
  expect(files.length).toBeGreaterThan(10);
  for (const [path, { expected }] of files) {
    project.write({ [`out/${path}`]: readFileSync(dataPath('more-results', path)) });
    expect
      .soft((await agent.call('inspect_evidence', { evidence: [`out/${path}`] })).files[0].counts, path)
      .toMatchObject(expected);
  }
});
