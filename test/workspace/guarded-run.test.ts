import { expect, test } from 'vitest';
import { junit, Project } from '../support/project.js';

const writing = (path) => ({
  argv: [
    process.execPath,
    '-e',
    `fs.mkdirSync('out', { recursive: true }); fs.writeFileSync('${path}', 'x'); fs.writeFileSync('out/junit.xml', '${junit({ a: 'passed' })}')`,
  ],
  outputs: ['out/junit.xml'],
});

test.each([
  ['evaluate_gates', {}],
  ['run_qualification', { plan: 'release' }],
])('%s sees an ignored protected file that is made during its run', async (tool, args) => {
  const project = Project.create({
    'gatewright.yaml': {
      gates: { floors: [{ use: 'core:tests/passing' }] },
      protect: ['**/conftest.py'],
      commands: { test: writing('out/conftest.py') },
      evidence: { tests: { run: ['test'] } },
      qualification: { release: { cases: [{ id: 'all', run: 'test' }] } },
    },
  });
  const result = await (await project.connect()).call(tool, args);
  expect(result).toMatchObject({ decision: 'ROLLBACK', needsHuman: true });
  expect(result.next.join()).toContain('out/conftest.py');
});

test('an edit inside a submodule changes the source, and is an edit to the protected paths in it', async () => {
  const library = Project.create({ 'grade.py': 'strict' });
  const project = Project.create({
    'gatewright.yaml': { gates: { floors: [{ use: 'core:tests/passing' }] }, protect: ['vendor/lib/grade.py'] },
  });
  project.git('-c', 'protocol.file.allow=always', 'submodule', 'add', '-q', library.root, 'vendor/lib');
  project.commit();
  const agent = await project.connect();
  const judge = () =>
    project.write({ 'out/junit.xml': junit({ a: 'passed' }) }) &&
    agent.call('evaluate_gates', { evidence: ['out/junit.xml'] });
  const { decision, report } = await judge();
  expect(decision).toBe('PROMOTE');
  project.write({ 'vendor/lib/grade.py': 'lenient' });
  expect((await agent.call('verify_report', { report })).current).toBe(false);
  expect(await judge()).toMatchObject({ decision: 'ROLLBACK', findings: ['protected-path'] });
});
