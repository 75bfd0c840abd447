import { symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { childOf, digest, noFailures, packOf } from '../../support/packs.js';
import { junit, Project, scratch } from '../../support/project.js';

const ids = ({ packs }) => packs.map(({ id }) => id);
const codes = ({ problems }) => Object.fromEntries(problems.map(({ file, code }) => [file, code]));
const bundle = (folder, manifest, id) => ({
  [`${folder}/manifest.json`]: manifest,
  [`${folder}/gate-packs/x.gatepack.json`]: packOf(id),
});

test('plain words find the right pack first', async () => {
  const agent = await Project.create().connect();
  const expected = {
    'did my change break tests': 'core:tests/passing',
    'are the tests failing': 'core:tests/passing',
    'were any tests deleted or skipped': 'core:tests/no-regression',
    'is my new code covered': 'core:coverage/changed-lines',
    'line coverage': 'core:coverage/lines',
    'lint errors': 'core:findings/clean',
    'security vulnerabilities': 'core:findings/clean',
    'is it slower or more expensive': 'core:evals/budget',
    'is the model worse than before': 'core:evals/no-regression',
    'pass rate for each slice': 'core:evals/pass-rate-by-slice',
  };
  const found = {};
  for (const query of Object.keys(expected)) found[query] = ids(await agent.call('discover_gate_packs', { query }))[0];
  expect(found).toEqual(expected);
  expect(ids(await agent.call('discover_gate_packs', { query: 'zebra' }))).toEqual([]);
});

test('each bad pack is reported with its file, and hides no other', async () => {
  const project = Project.create({
    'gate-packs/good.gatepack.json': packOf('project:good'),
    'gate-packs/syntax.gatepack.yaml': 'a: [',
    'gate-packs/large.gatepack.json': JSON.stringify(packOf('project:large')).padEnd(256 * 1024 + 1),
    'gate-packs/core.gatepack.json': packOf('core:mine/x'),
    'gate-packs/shadow.gatepack.json': packOf('project:tests/passing'),
    'gate-packs/twin.gatepack.json': packOf('project:good', [{ ...noFailures, onFail: 'HOLD' }]),
    'gate-packs/loose.gatepack.json': childOf(packOf('project:good'), [{ ...noFailures, onFail: 'HOLD' }]),
    'elsewhere.json': packOf('project:linked'),
  });
  symlinkSync('../elsewhere.json', join(project.root, 'gate-packs/link.gatepack.json'));
  const agent = await project.connect();
  const found = await agent.call('discover_gate_packs', { namespace: 'project' });
  expect(ids(found)).toEqual(['project:good']);
  expect(codes(found)).toEqual({
    'gate-packs/syntax.gatepack.yaml': 'document-invalid',
    'gate-packs/large.gatepack.json': 'too-large',
    'gate-packs/core.gatepack.json': 'pack-impersonation',
    'gate-packs/shadow.gatepack.json': 'pack-shadows-shipped',
    'gate-packs/twin.gatepack.json': 'pack-duplicate',
    'gate-packs/loose.gatepack.json': 'pack-loosens-parent',
    'gate-packs/link.gatepack.json': 'not-a-file',
  });
  expect(await agent.refusal('discover_gate_packs', { id: 'project:child' })).toContain('loose.gatepack.json');
});

test('a later file with the same id cannot take the place of a pack that extends another', async () => {
  const parent = packOf('project:parent');
  const child = childOf(parent, [noFailures]);
  const agent = await Project.create({
    'gate-packs/a.gatepack.json': child,
    'gate-packs/b.gatepack.json': packOf('project:child'),
    'gate-packs/c.gatepack.json': parent,
  }).connect();
  expect((await agent.call('discover_gate_packs', { id: 'child' })).packs[0].digest).toBe(digest(child));
  expect(codes(await agent.call('discover_gate_packs'))).toEqual({ 'gate-packs/b.gatepack.json': 'pack-duplicate' });
});

test('paging reaches every pack once, however many files are bad', async () => {
  const files = Array.from({ length: 120 }, (_, at) => [
    [`gate-packs/p${at}.gatepack.json`, packOf(`project:p${at}`)],
    [`gate-packs/bad${at}.gatepack.json`, { kind: 'GatePack' }],
  ]);
  const agent = await Project.create().write(Object.fromEntries(files.flat())).connect();
  const seen: string[] = [];
  for (let offset = 0; offset !== undefined; ) {
    const page = await agent.call('discover_gate_packs', { namespace: 'project', offset });
    seen.push(...ids(page));
    offset = page.nextOffset;
  }
  expect(seen).toEqual(files.map((_, at) => `project:p${at}`).sort());
});

test('rule lists the packs that enforcedBy names, and the names that resolve to nothing', async () => {
  const agent = await Project.create({
    'rules/a.md': '---\nenforcedBy:\n- core:tests/passing\n\n- absent\ntitle: A\n---\nText\n',
    'rules/b.mdc': '---\r\nglobs: **/*.ts\r\nenforcedBy: findings/clean, absent,\r\n---\r\n',
    'rules/c.yaml': 'enforcedBy: [{ pack: budget }]',
    'rules/d.yaml':
      'enforcedBy: ["core:coverage/lines#line-coverage", "core:tests/passing#gone", { pack: core:evals/score, gate: lost }]',
    'rules/none.md': 'enforcedBy: core:coverage/lines',
  }).connect();
  const all = await agent.call('discover_gate_packs', { rule: 'rules/*' });
  expect(ids(all)).toEqual(['core:coverage/lines', 'core:evals/budget', 'core:findings/clean', 'core:tests/passing']);
  expect(all.unresolved).toEqual(['absent', 'core:evals/score#lost', 'core:tests/passing#gone']);
  expect(await agent.call('discover_gate_packs', { rule: 'rules/none.md' })).toMatchObject({ packs: [] });
  expect(await agent.refusal('discover_gate_packs', { rule: 'rules/gone.md' })).toMatch(/^file-not-found/);
});

describe('bundles', () => {
  test('get their namespace only when the policy lists them, and are read from the trusted commit', async () => {
    const project = Project.create({
      'gatewright.yaml': { bundles: ['b/one', './b/two/'], gates: { floors: [{ use: 'addon:one/x' }] } },
      ...bundle('b/one', { id: 'one', type: 'addon' }, 'addon:one/x'),
      'b/one/gate-packs/other.gatepack.json': packOf('addon:two/y'),
      'b/two/manifest.json': {
        id: 'two',
        type: 'framework',
        entry: { gatePacks: 'p/' },
        gatePacks: ['b/x', 'y', 'gone'],
      },
      'b/two/p/a/x.gatepack.json': packOf('framework:two/unlisted'),
      'b/two/p/b/x.gatepack.json': packOf('framework:two/x'),
      'b/two/p/y.gatepack.json': packOf('framework:two/y'),
      ...bundle('b/three', { id: 'three', type: 'extension' }, 'extension:three/x'),
    });
    const agent = await project.connect();
    const namespace = (name) => agent.call('discover_gate_packs', { namespace: name });
    expect(ids(await namespace('addon'))).toEqual(['addon:one/x']);
    expect(ids(await namespace('framework'))).toEqual(['framework:two/x', 'framework:two/y']);
    expect(ids(await namespace('extension'))).toEqual([]);
    expect(codes(await namespace('addon'))).toEqual({
      'b/one/gate-packs/other.gatepack.json': 'pack-impersonation',
      'b/two/p/gone': 'file-not-found',
    });
    project.write({
      'b/one/gate-packs/x.gatepack.json': packOf('addon:one/x', [
        { ...noFailures, threshold: { op: 'lte', value: 9 } },
      ]),
      'out/junit.xml': junit({ a: 'failure' }),
    });
    expect(await agent.call('evaluate_gates', { evidence: ['out/junit.xml'] })).toMatchObject({
      decision: 'ROLLBACK',
      findings: expect.arrayContaining(['policy-changed']),
    });
  });

  test.each([
    ['inside the bundle', { id: 'b', type: 'addon', entry: { gatePacks: '../x' } }],
    ['claims the id tests', { id: 'tests', type: 'addon' }],
    ['type', { id: 'b', type: 'core' }],
  ])('a bad manifest stops evaluation and not discovery: %s', async (message, manifest) => {
    const agent = await Project.create({
      'gatewright.yaml': { bundles: ['b'] },
      'b/manifest.json': manifest,
    }).connect();
    expect(await agent.refusal('evaluate_gates')).toContain(message);
    expect(ids(await agent.call('discover_gate_packs', { query: 'tests' }))).toContain('core:tests/passing');
  });

  test('--pack-dir gives project packs only, and refuses links and borrowed bundle ids', async () => {
    const project = Project.create({
      'gatewright.yaml': { bundles: ['real'] },
      ...bundle('real', { id: 'real', type: 'addon' }, 'addon:real/x'),
      ...bundle('fake', { id: 'real', type: 'addon' }, 'project:fake'),
      ...bundle('shipped', { id: 'decision-engine', type: 'addon' }, 'project:shipped'),
      ...bundle('claims', { id: 'claims', type: 'addon' }, 'addon:claims/x'),
      ...bundle('plain', { id: 'plain', type: 'addon' }, 'project:plain'),
    });
    const outside = join(scratch(), 'one.gatepack.json');
    writeFileSync(outside, JSON.stringify(packOf('project:outside')));
    symlinkSync('plain', join(project.root, 'link'));
    const inside = ['real', 'fake', 'shipped', 'claims', 'plain', 'link', 'gone'].map((name) =>
      join(project.root, name),
    );
    const flags = [outside, ...inside].flatMap((path) => ['--pack-dir', path]);
    const { json } = await project.cli(['packs', '--namespace', 'project', ...flags]);
    expect(ids(json)).toEqual(['project:outside', 'project:plain']);
    expect(codes(json)).toEqual({
      fake: 'pack-impersonation',
      shipped: 'pack-impersonation',
      'claims/gate-packs/x.gatepack.json': 'pack-impersonation',
      link: 'not-a-file',
      gone: 'file-not-found',
    });
  });
});

test('validate_document names the kind and the problem', async () => {
  const parent = packOf('project:parent', [noFailures, { ...noFailures, id: 'second' }]);
  const agent = await Project.create({
    'gate-packs/parent.gatepack.json': parent,
    'broken.yaml': 'a: [',
    'empty.yaml': '',
  }).connect();
  const { binding } = await agent.call('resolve_binding', { packs: ['parent'] });
  for (const [document, kind, problem] of [
    ['gate-packs/parent.gatepack.json', 'GatePack'],
    [binding, 'GateBinding'],
    ['empty.yaml', 'policy'],
    ['broken.yaml', 'unknown', 'broken.yaml'],
    [{ colour: 'red' }, 'unknown', 'kind-unknown'],
    [{ protect: ['a'], protects: [] }, 'policy', 'protects'],
    [{ gates: { floors: [{ use: 'absent' }] } }, 'policy', 'absent'],
    [childOf(parent, [{ ...noFailures, onFail: 'HOLD' }]), 'GatePack', 'onFail is "HOLD"'],
    [packOf('project:tests/passing'), 'GatePack', 'pack-shadows-shipped'],
  ]) {
    expect.soft(await agent.call('validate_document', { document })).toMatchObject({
      valid: !problem,
      kind,
      problems: problem ? [expect.stringContaining(problem)] : [],
    });
  }
  const warningsOf = async (document) => (await agent.call('validate_document', { document })).warnings.join();
  expect(await warningsOf(childOf(parent, [noFailures]))).toContain('drops the inherited gates second');
  expect(await warningsOf({ gates: { ceilings: { '*': 'PROMOTE', study: 'HOLD' } } })).toContain('"study" is stricter');
  expect(await agent.refusal('validate_document', { document: 'gone.yaml' })).toMatch(/^file-not-found/);
});
