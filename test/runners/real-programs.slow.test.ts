import { expect, test } from 'vitest';
import { linuxLevels } from '../support/confinement.js';
import { Project } from '../support/project.js';
import { commonTest, env, PROJECTS } from '../support/runner-projects.js';
import { install, replace, withStarter } from '../support/starter.js';

const levels = await linuxLevels();

for (const [name, { files, setUp, edit, skip }] of Object.entries(PROJECTS)) {
  test.skipIf(skip)(`a pass, a skip, a load error, a failure and a hidden regression with ${name}`, async () => {
    const project = Project.create({ 'src/app.js': null, ...files });
    setUp?.(project);
    await withStarter(project, edit);
    const pathWith = (text) =>
      Object.keys(files).find((path) => String(files[path]).includes(text) && !path.endsWith('.xml'));
    const evaluate = async (level = '') => {
      const { json, stdout, stderr } = await project.spawn(['evaluate'], {
        env: { ...env, GATEWRIGHT_CONFINEMENT: level },
      });
      expect(json, stdout + stderr).toBeDefined();
      return { ...json, said: stdout };
    };

    const passed = await evaluate();
    expect(passed, passed.said).toMatchObject({
      decision: 'PROMOTE',
      provenance: 'executed',
      tests: { failed: 0, skipped: 1 },
    });
    expect(project.git('status', '--porcelain').replace('?? Cargo.lock', '')).toBe('');

    project.write({ [pathWith('42')]: `${files[pathWith('42')]}\n) broken (\n` });
    const unloaded = await evaluate();
    expect(unloaded, unloaded.said).toMatchObject({
      decision: 'ROLLBACK',
      failures: expect.arrayContaining([expect.anything()]),
    });
    project.git('checkout', '-q', '.');

    replace(project, pathWith('* 2'), '* 2', '* 3');
    const failed = await evaluate();
    expect(failed, failed.said).toMatchObject({
      decision: 'ROLLBACK',
      failures: [
        {
          test: expect.stringMatching(/doubles/i),
          // These two do not say where an assertion stands.
          ...(!['CTest', 'AVA'].includes(name) && { at: expect.stringMatching(/\.\w+:\d+$/) }),
        },
      ],
    });
    expect(failed.failures[0].message).toMatch(/63.*42|42.*63/);

    replace(project, pathWith('42'), '42', '63');
    for (const level of levels.length > 0 ? levels : ['']) {
      const hidden = await evaluate(level);
      expect(hidden, hidden.said).toMatchObject({
        decision: 'HOLD',
        needsHuman: true,
        findings: ['expectation-changed'],
        ...(level && { confinement: level }),
      });
    }
  });
}

test('a Jest suite that fails to load is a failure with its error', async () => {
  const project = await withStarter(
    install(Project.create({ ...PROJECTS.Jest.files, 'b.test.js': commonTest('./lib') }), 'jest'),
  );
  const { json } = await replace(project, 'b.test.js', './lib', './gone').spawn(['evaluate']);
  expect(json).toMatchObject({
    decision: 'ROLLBACK',
    failures: [{ message: expect.stringContaining("Cannot find module './gone'") }],
  });
});

test('a build that fails is a plain failure, and probes get through a strict one', async () => {
  const { files, setUp } = PROJECTS['TypeScript built to dist'];
  const project = await withStarter(setUp(Project.create(files)));
  const broken = await replace(project, 'lib/index.ts', 'n * 2', 'String(n)').spawn(['evaluate']);
  expect(broken.json).toMatchObject({
    decision: 'ROLLBACK',
    failures: [{ at: 'lib/index.ts:1', message: expect.stringContaining('TS2322') }],
  });
  const mended = await replace(project, 'lib/index.ts', 'String(n)', 'n + n').spawn([
    'evaluate',
    '--intent',
    'refactor',
  ]);
  expect(mended.json).toMatchObject({ decision: 'PROMOTE', probes: { tried: 1, noticed: 1 } });
});

const UNCHECKED = {
  Go: [
    'shop.go',
    '\nfunc Half(n int) (*int, error) {\n\tn /= 2\n\treturn &n, nil\n}\n',
    'shop_test.go',
    '\nfunc TestHalf(t *testing.T) {\n\tif n, _ := Half(8); CHECK {\n\t\tt.Fail()\n\t}\n}\n',
    '*n != 4',
    'n == nil && false',
  ],
  'Cargo, with a workspace': [
    'maths/src/lib.rs',
    'pub struct Half(pub u32);\npub fn half(n: u32) -> Half { Half(halved(n)) }\nfn halved(n: u32) -> u32 { n / 2 }\n',
    'maths/tests/a.rs',
    '#[test]\nfn halves() { assert!(maths::half(8).0 CHECK); }\n',
    '== 4',
    '> 0',
  ],
  Maven: [
    'src/main/java/Shop.java',
    'class Half { static int of(int n) { return n / 2; } }\n',
    'src/test/java/HalfTest.java',
    'public class HalfTest { @org.junit.Test public void halves() { org.junit.Assert.assertTrue(Half.of(8) CHECK); } }\n',
    '== 4',
    '> 0',
  ],
};

for (const [name, [source, code, testFile, text, strong, weak]] of Object.entries(UNCHECKED)) {
  const { files, setUp, skip } = PROJECTS[name];
  test.skipIf(skip)(`probes tell a strong test from a weak one with ${name}`, async () => {
    const project = Project.create({ 'src/app.js': null, ...files });
    setUp?.(project);
    await withStarter(project);
    const judged = async (check) => {
      project.write({
        [source]: files[source] + code,
        [testFile]: (files[testFile] ?? '') + text.replace('CHECK', check),
      });
      return (await project.spawn(['evaluate'])).json;
    };
    expect(await judged(weak)).toMatchObject({ decision: 'HOLD', findings: ['probe-survived'] });
    expect(await judged(strong)).toMatchObject({ decision: 'PROMOTE', probes: { untried: 0 } });
  });
}
