import { cpSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import * as library from '../../src/index.js';
import { CLEAN } from '../support/engine.js';
import { digest, noFailures, packOf, sha256 } from '../support/packs.js';
import { Project } from '../support/project.js';

const on = { allowBundleProviders: true };
const review = { reviewer: 'A reviewer', reviewedAt: '2020-01-01T00:00:00Z' };
const codeDigestOf = (path, code) => digest({ externals: [], files: [{ path, sha256: sha256(code) }] });
const counted = (events) => `({ metrics: { bad: { bySlice: {}, pooled: { n: 1, events: ${events} } } } })`;

/** A provider that does what its first record names. */
function bundled(acts, { prelude = '', allowed = {}, floors = [] as unknown[] } = {}) {
  const code = `${prelude}
    const acts = { ${Object.entries(acts).map(([name, body]) => `${JSON.stringify(name)}: async (records) => { ${body} }`)} };
    export default { id: 'own/v1', version: '1.0.0', metrics: { bad: { kind: 'proportion' } },
      compute: (records) => acts[records[0].act](records) };`;
  const entry = { bundleId: 'b', providerId: 'own/v1', codeDigest: codeDigestOf('p/main.mjs', code), ...review };
  return {
    'gatewright.yaml': { bundles: ['b'], gates: { floors, providers: [{ ...entry, ...allowed }] } },
    'b/manifest.json': {
      id: 'b',
      type: 'addon',
      gateProviders: [{ id: 'own/v1', version: '1.0.0', description: 'Acts.', module: 'p/main.mjs' }],
    },
    'b/p/main.mjs': code,
    'b/gate-packs/x.gatepack.json': packOf('addon:b/x', [
      { ...noFailures, metric: { provider: 'own/v1', name: 'bad' } },
    ]),
  };
}
const fine = { fine: `return ${counted(0)}` };
function acting(project, act) {
  project.write({ 'out/records.jsonl': `${JSON.stringify({ act })}\n` });
  return { packs: ['addon:b/x'], evidence: ['out/records.jsonl'] };
}

test('a provider that misbehaves ends in a coded refusal, and the server goes on', async () => {
  let connections = 0;
  const listener = createServer((socket) => {
    connections++;
    socket.destroy();
  });
  await new Promise((ready) => listener.listen(0, '127.0.0.1', () => ready(undefined)));
  onTestFinished(() => void listener.close());
  const { port } = Object(listener.address());
  const project = Project.create();
  const file = JSON.stringify(join(project.root, 'src/app.js'));
  const cases = {
    loop: ['for (;;) try { for (;;); } catch {}', /^provider-timeout/],
    allocate: ['const all = []; for (;;) all.push(new Uint8Array(1 << 24));', /^provider-budget-exceeded/],
    recurse: ['const down = () => 1 + down(); down();', /^provider-budget-exceeded/],
    flood: [`return { ...${counted(0)}, more: 'x'.repeat(1 << 20) }`, /^provider-budget-exceeded/],
    import: [`await import('../other.mjs').catch(() => {}); return ${counted(0)}`, /^provider-external-forbidden/],
    read: [`(await import('node:fs')).readFileSync(${file})`, /^provider-external-forbidden/],
    socket: [`(await import('node:net')).connect(${port}, '127.0.0.1')`, /^provider-external-forbidden/],
    fetch: [`await fetch('http://127.0.0.1:${port}/')`, /^provider-rejected.*fetch/],
    process: [`Function('return process')().pid`, /^provider-rejected.*process/],
    wait: ['await new Promise(() => {})', /^provider-rejected/],
    mutate: ['records[0].act = 1', /^provider-rejected/],
    nothing: ['', /^provider-rejected: The output/],
    blank: ['throw new Error()', /^provider-rejected/],
    undeclared: [`return { metrics: { other: { bySlice: {}, pooled: null } } }`, /^provider-rejected.*other/],
  };
  const acts = Object.fromEntries(Object.entries(cases).map(([name, [body]]) => [name, body]));
  project.write({ ...bundled({ ...acts, ...fine }), 'b/other.mjs': '' }).commit();
  const agent = await project.connect(on);
  for (const [act, [, expected]] of Object.entries(cases))
    expect.soft((await agent.raw('evaluate_gates', acting(project, act))).content[0].text, act).toMatch(expected);
  expect((await agent.call('evaluate_gates', acting(project, 'fine'))).decision).toBe('PROMOTE');
  expect(connections).toBe(0);
});

test('the gates see the output of the committed code, on a fixed clock, and never what the caller asserts', async () => {
  const clock = `const start = Date.now(); for (let at = 0; at < 2e5; at++);
    const readings = [Date.now(), +new Date(), +new (new Date().constructor)(), clock()];
    return ${counted('+!(readings.every((one) => one === start) && !globalThis.performance && !Math.random)')}`;
  const project = Project.create(bundled({ clock, bad: `return ${counted(1)}` }));
  const agent = await project.connect(on);
  expect((await agent.call('evaluate_gates', acting(project, 'clock'))).decision).toBe('PROMOTE');
  project.write(bundled({ bad: fine.fine }));
  expect((await agent.call('evaluate_gates', acting(project, 'bad'))).decision).toBe('ROLLBACK');
  const metrics = { providers: { 'own/v1': { metrics: { bad: { bySlice: {}, pooled: { n: 1, events: 0 } } } } } };
  expect(await agent.refusal('evaluate_gates', { packs: ['addon:b/x'], metrics })).toMatch(/^metrics-invalid/);
});

test.each([
  ['provider-disabled', {}, {}],
  ['provider-unregistered', on, { allowed: { codeDigest: digest('other') } }],
  ['provider-unregistered', on, { allowed: { bundleId: 'other' } }],
  ['provider-attestation-mismatch', on, { allowed: { reviewedAt: '2999-01-01T00:00:00Z' } }],
  ['provider-external-forbidden', on, { prelude: "import 'node:fs';" }],
])('a provider is off, as %s (%#)', async (code, settings, options) => {
  const project = Project.create(bundled(fine, options));
  const agent = await project.connect(settings);
  expect(await agent.refusal('evaluate_gates', acting(project, 'fine'))).toContain(code);
});

test('validating a policy runs none of the code that it allowlists', async () => {
  const files = bundled(fine, { prelude: "throw new Error('it ran');", floors: [{ use: 'addon:b/x' }] });
  const agent = await Project.create().write(files).connect(on);
  const result = await agent.call('validate_document', { document: 'gatewright.yaml' });
  expect(result).toMatchObject({ valid: true, warnings: [expect.stringContaining('own/v1 was not run')] });
});

test('an evaluation no longer meets a floor once the policy allowlists other code for its provider', async () => {
  const floors = [{ use: 'addon:b/x' }];
  const project = Project.create(bundled(fine, { floors }));
  const agent = await project.connect({ ...on, trustedRef: 'main' });
  const { report } = await agent.call('evaluate_gates', acting(project, 'fine'));
  expect(await agent.call('verify_report', { report })).toMatchObject({ ok: true });
  project.write(bundled({ fine: `return ${counted(1)}` }, { floors })).commit();
  expect(await agent.call('verify_report', { report })).toMatchObject({ ok: false, code: 'floors-not-met' });
});

test('the example bundle works as its README says, with a binding frozen before the records exist', async () => {
  const project = Project.create({ 'gatewright.yaml': { bundles: ['bundles/flaky-items'] } });
  cpSync('examples/flaky-items', join(project.root, 'bundles/flaky-items'), { recursive: true });
  project.commit();
  const codeDigest = codeDigestOf('providers/flaky.mjs', project.read('bundles/flaky-items/providers/flaky.mjs'));
  expect((await project.cli(['packs'])).stdout).toContain(codeDigest);
  const providers = [{ bundleId: 'flaky-items', providerId: 'flaky.items/v1', codeDigest, ...review }];
  project.write({ 'gatewright.yaml': { bundles: ['bundles/flaky-items'], gates: { providers } } }).commit();
  const agent = await project.connect(on);
  const { binding } = await agent.call('resolve_binding', { packs: ['extension:flaky-items/stable'] });
  const judge = (flaky) => {
    const rows = Array.from({ length: 400 }, (_, at) => ({ item: `i${at % 200}`, ok: at >= flaky }));
    project.write({ 'out/repeats.jsonl': rows.map((row) => JSON.stringify(row)).join('\n') });
    return agent.call('evaluate_gates', { binding, evidence: ['out/repeats.jsonl'] });
  };
  expect(await judge(0)).toMatchObject({ decision: 'PROMOTE', preregistered: true });
  const unstable = await judge(100);
  expect(unstable.gates).toContainEqual(expect.objectContaining({ status: 'fail', n: 200, events: 100 }));
  expect((await project.cli(['verify', unstable.report])).json).toMatchObject({ ok: true });
});

test("the library judges a bundle provider's own output, and no copy of it", async () => {
  const files = bundled({ ...fine, bad: `return ${counted(1)}` });
  const project = Project.create(files);
  const load = (floors) => library.loadGateProvider({ bundle: join(project.root, 'b'), providerId: 'own/v1', floors });
  await expect(load({})).rejects.toMatchObject({ code: 'provider-unregistered' });
  const { descriptor, run } = await load(files['gatewright.yaml'].gates);
  const registry = new library.GateRegistry([files['b/gate-packs/x.gatepack.json']], [descriptor]);
  const { metrics: _, ...pin } = descriptor;
  const now = new Date().toISOString();
  const binding = {
    apiVersion: 'gates.aiwg.io/v1alpha1',
    kind: 'GateBinding',
    metadata: { id: 'study', version: '1.0.0', description: 'A study.' },
    spec: {
      packs: [registry.find('addon:b/x').pin],
      parameters: {},
      slices: ['a'],
      references: [],
      metricProviders: [pin],
      registeredAt: now,
      frozenAt: now,
    },
  };
  const judge = (section) =>
    library.evaluateGates({
      binding,
      registry,
      trustedBindingDigest: digest(binding),
      holdout: library.sealGateHoldout({ frozenDigest: digest(binding), firstAccessedAt: null }),
      metrics: { providers: { 'own/v1': section } },
      upstream: library.sealUpstream(CLEAN),
      now,
      floors: 'none-explicit-opt-out',
    }).decision;
  const good = await run([{ act: 'fine' }], new Date());
  expect(judge(good)).toBe('PROMOTE');
  expect(judge(await run([{ act: 'bad' }], new Date()))).not.toBe('PROMOTE');
  expect(() => judge(structuredClone(good))).toThrow(/Only the output of own\/v1/);
});
