import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { attempt, GatewrightError } from '../../src/core/errors.js';
import { seriesFromSlices } from '../../src/gates/metrics.js';
import {
  BUILT_IN_PROVIDERS,
  evaluateGates,
  GateRegistry,
  resolveGateBinding,
  sealGateHoldout,
} from '../../src/index.js';
import { childOf, digest, packOf, pinOf } from '../support/packs.js';
import { dataPath, noData } from '../support/project.js';

const base = { id: 'g', scope: { mode: 'all' }, direction: 'higher-is-stricter', onFail: 'HOLD' };
const coverage = { provider: 'test.proportion/v1', name: 'coverage' };
const gte = (value) => ({ op: 'gte', ...(typeof value === 'string' ? { param: value } : { value }) });
const rate = (gate = {}, statistic = {}) => ({
  ...base,
  kind: 'interval-bound',
  metric: coverage,
  threshold: gte(8000),
  statistic: { kind: 'interval-bound', method: 'wilson', bound: 'lower', levelBps: 9500, ...statistic },
  ...gate,
});
const paired = (statistic = {}, gate = {}) => ({
  ...base,
  kind: 'paired-difference',
  metric: { provider: 'test.paired/v1', name: 'contrast' },
  statistic: { kind: 'paired-difference', method: 'tango', levelBps: 9500, marginBps: -250, ...statistic },
  ...gate,
});
const mean = (statistic = {}, gate = {}) => ({
  ...base,
  kind: 'bootstrap-bound',
  metric: { provider: 'test.scalar/v1', name: 'delta' },
  threshold: gte(0),
  statistic: { kind: 'bootstrap-bound', bound: 'lower', levelBps: 9500, seed: 1, resamples: 400, ...statistic },
  ...gate,
});
const atLeast = (gate = {}) => ({ ...base, kind: 'count-min', metric: coverage, threshold: gte(3), ...gate });
const atMost = (value, gate = {}) =>
  atLeast({ kind: 'count-max', direction: 'lower-is-stricter', threshold: { op: 'lte', value }, ...gate });
const attested = (required, gate = {}) => ({
  ...base,
  kind: 'evidence',
  metric: { provider: 'test.evidence/v1', name: 'attestations' },
  evidence: { required },
  ...gate,
});
const holds = (pointer) => ({
  ...base,
  kind: 'predicate',
  predicate: { op: 'exists', left: { source: 'input', pointer } },
});
const scoped = (mode, ...slices) => ({
  scope: { mode, ...(slices.length > 0 && { [mode === 'each' ? 'except' : 'slices']: slices }) },
});
const bps = (value) => ({ type: 'bps', direction: 'higher-is-stricter', default: value });
const parameters = { bar: bps(8000), other: bps(9000), open: bps(undefined) };

function extend(parentGate, childGate, spec = {}) {
  const parent = packOf('project:parent', [parentGate], { parameters });
  return new GateRegistry([childOf(parent, [childGate], spec), parent]).find('child');
}

describe('extends', () => {
  test.each([
    ['threshold is 7999, but project:parent requires 8000', rate(), rate({ threshold: gte(7999) })],
    ['threshold is 3, but project:parent requires 2', atMost(2), atMost(3)],
    ['threshold is {"param":"other"}, but project:parent requires 8000', rate(), rate({ threshold: gte('other') })],
    ['threshold is {"param":"other"}', rate({ threshold: gte('bar') }), rate({ threshold: gte('other') })],
    [
      'threshold is 7000, but project:parent requires 8000',
      rate({ threshold: gte('bar') }),
      rate({ threshold: gte(7000) }),
    ],
    ['threshold is 8000', rate({ threshold: gte('open') }), rate()],
    ['minimumN is 9, but project:parent requires 10', rate({ minimumN: 10 }), rate({ minimumN: 9 })],
    ['minimumN is 0', rate({ minimumN: 10 }), rate()],
    ['levelBps is 9000, but project:parent requires 9500', rate(), rate({}, { levelBps: 9000 })],
    ['marginBps is -251, but project:parent requires -250', paired(), paired({ marginBps: -251 })],
    ['statistic.mode is nothing', paired({ mode: 'superiority', marginBps: 0 }), paired({ marginBps: 0 })],
    ['statistic.method is "clopper-pearson"', rate(), rate({}, { method: 'clopper-pearson' })],
    ['statistic.seed is 2', mean(), mean({ seed: 2 })],
    ['statistic.resamples is 500', mean(), mean({ resamples: 500 })],
    ['statistic.vs is "always-review"', paired(), paired({ vs: 'always-review' })],
    ['onFail is "HOLD", but project:parent requires "ROLLBACK"', rate({ onFail: 'ROLLBACK' }), rate()],
    ['onRefuted is nothing', rate({ onRefuted: 'ROLLBACK' }), rate()],
    ['floor is false, but project:parent requires true', rate({ floor: true }), rate({ floor: false })],
    ['floor is nothing', rate({ floor: true }), rate({ id: 'renamed' })],
    ['kind is "count-min"', rate(), atLeast()],
    ['metric is', rate(), rate({ metric: { ...coverage, name: 'false-ready' } })],
    ['predicate is', holds('/metrics/x'), holds('/metrics')],
    ['evidence.required is ["a"], but project:parent requires ["a","b"]', attested(['a', 'b']), attested(['a'])],
    ['scope is', rate(), rate(scoped('each'))],
    ['scope is', atMost(2), atMost(2, scoped('each'))],
    ['scope is', atLeast(), atLeast(scoped('each', 'a'))],
    ['scope is', rate(scoped('each')), rate()],
    ['scope is', rate(scoped('each', 'a')), rate(scoped('each', 'a', 'b'))],
    ['scope is', rate(scoped('listed', 'a', 'b')), rate(scoped('listed', 'a'))],
    ['scope is', rate(scoped('listed', 'a')), rate(scoped('each', 'a'))],
    ['scope is', rate(scoped('listed', 'a')), rate(scoped('pooled', 'a'))],
    ['scope is', rate(scoped('pooled', 'a')), rate(scoped('pooled', 'a', 'b'))],
  ])('refuses a loosening: %s (%#)', (message, parent, child) => {
    expect(attempt(() => extend(parent, child))).toMatchObject({
      code: 'pack-loosens-parent',
      message: expect.stringContaining(`gate "g": ${message}`),
    });
  });

  test.each([
    [rate(), rate({ threshold: gte(8001), minimumN: 5, onFail: 'ROLLBACK', onRefuted: 'ROLLBACK', floor: true })],
    [rate({ threshold: gte('bar') }), rate({}, { levelBps: 9900 })],
    [atMost(2), atMost(1)],
    [paired(), paired({ marginBps: 0 })],
    [attested(['a']), attested(['b', 'a'])],
    [atLeast(), atLeast(scoped('each'))],
    [rate(scoped('each', 'a')), rate(scoped('each'))],
    [rate(scoped('listed', 'a')), rate(scoped('listed', 'b', 'a'))],
    [rate(scoped('listed', 'a')), rate(scoped('each', 'b'))],
    [rate(scoped('pooled', 'a', 'b')), rate(scoped('pooled', 'b', 'a'))],
  ])('accepts a tightening (%#)', (parent, child) => {
    expect(extend(parent, child).pack.spec.gates).toEqual([child]);
  });

  test.each([
    ['"bar": default is 7999, but project:parent requires 8000', { bar: bps(7999) }],
    ['"open": default is 1', { open: bps(1) }],
    ['"bar": type is "value"', { bar: { ...bps(8000), type: 'value' } }],
    ['"bar": direction is', { bar: { ...bps(8000), direction: 'lower-is-stricter' } }],
  ])('refuses the inherited parameter %s', (message, given) => {
    expect(() => extend(rate(), rate(), { parameters: given })).toThrow(message);
  });

  test('pins the authored and the composed pack, and a changed parent breaks the pin', () => {
    const parent = packOf('project:parent', [rate({ id: 'first' }), rate({ id: 'second' })], { parameters });
    const child = childOf(parent, [rate({ id: 'new' }), rate({ id: 'second' })]);
    const composed = { ...child, spec: { ...child.spec, parameters, gates: child.spec.gates.toReversed() } };
    expect(new GateRegistry([parent, child]).find('child')).toMatchObject({
      pin: { digest: digest(child), resolvedDigest: digest(composed) },
      droppedGates: ['first'],
    });
    parent.spec.gates[0].threshold.value = 1;
    expect(attempt(() => new GateRegistry([parent, child]))).toMatchObject({ code: 'pin-mismatch' });
  });

  test.each([
    [1, ['g']],
    [8000, []],
  ])('a gate that is dropped, then brought back at %i, has dropped gates %j', (value, dropped) => {
    const top = packOf('project:top', [rate(), atLeast({ id: 'kept' })]);
    const middle = childOf(top, [atLeast({ id: 'kept' })], {}, 'project:middle');
    const bottom = childOf(middle, [atLeast({ id: 'kept' }), rate({ threshold: gte(value) })]);
    expect(new GateRegistry([top, middle, bottom]).find('child').droppedGates).toEqual(dropped);
  });

  test('a child that loads never passes a retained gate that its parent does not', () => {
    const now = '2026-01-01T00:00:00Z';
    const slices = ['a', 'b', 'c'];
    const providers = BUILT_IN_PROVIDERS.filter(({ id }) => id.startsWith('test.'));
    const passes = (registry, name, series) => {
      const binding = {
        apiVersion: 'gates.aiwg.io/v1alpha1',
        kind: 'GateBinding',
        metadata: { id: 'study', version: '1.0.0', description: '' },
        spec: {
          packs: [registry.find(name).pin],
          parameters: {},
          slices,
          references: [],
          metricProviders: providers.map(({ id, version, sourceDigest }) => ({ id, version, sourceDigest })),
          registeredAt: now,
          frozenAt: now,
        },
      };
      const sections = providers.map(({ id, version, sourceDigest, metrics }) => [
        id,
        { version, sourceDigest, metrics: Object.fromEntries(Object.keys(metrics).map((metric) => [metric, series])) },
      ]);
      return evaluateGates({
        binding,
        registry,
        trustedBindingDigest: digest(binding),
        holdout: sealGateHoldout({ frozenDigest: digest(binding), firstAccessedAt: null }),
        metrics: { providers: Object.fromEntries(sections) },
        upstream: null,
        now,
        floors: 'none-explicit-opt-out',
      }).gateEvidence.every(({ status }) => status === 'pass');
    };
    const knobs = {
      step: fc.integer({ min: 0, max: 5 }),
      standing: fc.integer({ min: 0, max: 5 }),
      named: fc.boolean(),
      minimumN: fc.constantFrom(1, 5, 12),
      levelBps: fc.constantFrom(6000, 9000, 9900),
      scope: fc.oneof(
        fc.constant(scoped('all')),
        fc.subarray(slices, { maxLength: 2 }).map((except) => scoped('each', ...except)),
        fc
          .tuple(fc.constantFrom('listed', 'pooled'), fc.subarray(slices, { minLength: 1 }))
          .map(([mode, named]) => scoped(mode, ...named)),
      ),
    };
    const author = (kind, { step, standing, named, minimumN, levelBps, scope }) => {
      const common = { minimumN, ...scope };
      const upper = { direction: 'lower-is-stricter', threshold: { op: 'lte', value: 5000 + step * 1000 } };
      const measurement = { provider: 'test.scalar/v1', name: 'measurement' };
      const gate = [
        rate({ ...common, threshold: gte(named ? 'bar' : step * 1200) }, { levelBps }),
        rate({ ...common, ...upper }, { levelBps, bound: 'upper', method: 'clopper-pearson' }),
        paired({ levelBps, marginBps: step * 1000 - 5000 }, common),
        paired({ levelBps, marginBps: step * 1000 - 5000, method: 'newcombe' }, common),
        mean({ levelBps }, { ...common, threshold: gte(step * 1000 - 5000) }),
        atLeast({ ...common, threshold: gte(step * 3) }),
        atMost(step * 4, common),
        atLeast({ ...common, kind: 'value-threshold', metric: measurement, threshold: gte(step) }),
        atLeast({ ...common, kind: 'minimum-n', threshold: undefined }),
        attested(['x', 'y', 'z'].slice(0, 1 + (step % 3)), scope),
      ][kind];
      return { gates: [gate], spec: { parameters: { bar: bps(standing * 1200) } } };
    };
    const cell = fc.nat(6);
    const observation = fc.tuple(cell, cell, cell, cell).map(([both, candidateOnly, baselineOnly, neither]) => ({
      n: both + candidateOnly + baselineOnly + neither,
      events: both + candidateOnly,
      value: both,
      paired: { both, candidateOnly, baselineOnly, neither },
      differences: [
        ...Array(candidateOnly).fill(0.5),
        ...Array(baselineOnly).fill(-0.5),
        ...Array(both + neither).fill(0),
      ],
      available: ['x', 'y', 'z'].slice(0, both).map((id, at) => ({ id, passed: at !== neither + 1 })),
    }));
    const seen = { refused: 0, passed: 0, stricter: 0 };
    const property = fc.property(
      fc.nat(9),
      fc.record(knobs),
      fc.record(knobs),
      fc.subarray(Object.keys(knobs), { minLength: 1, maxLength: 3 }),
      fc.array(fc.tuple(observation, observation, observation), { minLength: 3, maxLength: 3 }),
      (kind, first, second, changed, samples) => {
        const above = author(kind, first);
        const below = author(kind, { ...first, ...Object.fromEntries(changed.map((knob) => [knob, second[knob]])) });
        const parent = packOf('project:parent', above.gates, above.spec);
        const registry = attempt(() => new GateRegistry([parent, childOf(parent, below.gates, below.spec)]));
        if (registry instanceof GatewrightError) {
          expect(registry.code).toBe('pack-loosens-parent');
          seen.refused++;
          return;
        }
        for (const sample of samples) {
          const series = seriesFromSlices(sample.map((one, at) => [slices[at], one]));
          const [childPasses, parentPasses] = ['child', 'parent'].map((name) => passes(registry, name, series));
          if (childPasses) expect(parentPasses).toBe(true);
          if (parentPasses) seen[childPasses ? 'passed' : 'stricter']++;
        }
      },
    );
    fc.assert(property, { seed: 4, numRuns: 250 });
    for (const count of Object.values(seen)) expect(count).toBeGreaterThan(10);
  }, 120_000);
});

test.each([
  ['needs direction higher-is-stricter', rate({ direction: 'lower-is-stricter' })],
  ['this bound needs op lte', mean({ bound: 'upper' })],
  ['undeclared parameter "absent"', rate({ threshold: gte('absent') })],
  ['"value" or "param"', rate({ threshold: { op: 'gte', value: 1, param: 'bar' } })],
  ['onInsufficient', rate({ onInsufficient: 'ROLLBACK' })],
  ['except', rate({ scope: { mode: 'all', except: ['a'] } })],
  ['unknown provider', rate({ metric: { provider: 'absent/v1', name: 'x' } })],
  ['has no metric', rate({ metric: { ...coverage, name: 'x' } })],
  ['has no slices', atLeast({ metric: { provider: 'tests/v1', name: 'tests-passed' }, ...scoped('each') })],
  ['must be 0 or negative', paired({ marginBps: 250 })],
])('a pack does not load: %s', (message, gate) => {
  expect(() => new GateRegistry([packOf('project:p', [gate], { parameters })])).toThrow(message);
});

test.each(['core', 'aiwg'])('%s: protects its rest-paths, whichever pack comes first', (namespace) => {
  const packs = [packOf(`${namespace}:b/x`), packOf('addon:b/x')];
  for (const order of [packs, packs.toReversed()])
    expect(attempt(() => new GateRegistry(order))).toMatchObject({ code: 'pack-shadows-shipped' });
});

test('a rest-path that two namespaces share resolves only by full id', () => {
  const packs = ['framework', 'addon', 'extension', 'project'].map((namespace) => packOf(`${namespace}:b/x`));
  const registry = new GateRegistry(packs);
  for (const name of ['b/x', 'x']) expect(attempt(() => registry.find(name))).toMatchObject({ code: 'pack-ambiguous' });
  for (const pack of packs) expect(registry.find(pack.metadata.id).pin).toMatchObject(pinOf(pack));
});

test.skipIf(noData).each([
  ['valid-binding.json', ['valid-pack.json']],
  ['d29-v8-binding.extracted.json', ['integrity-ceiling.gatepack.yaml', 'absolute-screening.gatepack.yaml']],
])('the published %s resolves through the library', (file, packs) => {
  const read = (name) => parse(readFileSync(dataPath('gates-and-decisions', name), 'utf8'));
  const [binding, registry] = [read(file), new GateRegistry(packs.map(read))];
  const resolved = resolveGateBinding({ binding, registry, floors: 'none-explicit-opt-out' });
  expect(resolved.packs.map(({ pin }) => pin)).toEqual(binding.spec.packs);
});
