import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import {
  BUILT_IN_PROVIDERS,
  canonicalJson,
  digestOf,
  evaluateGates,
  evaluatePredicate,
  GateRegistry,
  resolveGateBinding,
  resolveProjectFloors,
  sealGateHoldout,
  validateGateReport,
} from '../../src/index.js';
import { DECISION_GATE_SUITES } from '../../src/qualification/gates.js';
import { PairedDifferenceError } from '../../src/stats/interval.js';
import { pairedBinaryDifferenceInterval } from '../../src/stats/paired.js';
import { computeProviderMetrics, measureEvidence, shippedGatePacks } from '../../src/workflows/library/providers.js';
import { resealed } from '../support/decisions.js';
import {
  atLeast,
  atMost,
  CLEAN,
  FROZEN,
  GATES,
  inputFor,
  NOW,
  packOf,
  refusalOf,
  reportOn,
} from '../support/engine.js';
import { dataPath, evalRows, junit, noData } from '../support/project.js';

const cells = (both, candidateOnly, baselineOnly, neither) => ({
  n: both + candidateOnly + baselineOnly + neither,
  paired: { both, candidateOnly, baselineOnly, neither },
});
const differences = (...values) => ({ n: values.length, differences: values });
const records = (...available) => ({ n: available.length, available });
const good = (id, more = {}) => ({ id, passed: true, ...more });
const OUTCOME = { pass: 'PROMOTE', fail: 'ROLLBACK', insufficient: 'HOLD' };

describe('gate kinds', () => {
  test.each([
    ['interval', { n: 36, events: 36 }, 'pass'],
    ['interval', { n: 35, events: 35 }, 'fail'],
    ['interval', { n: 36, events: 37 }, 'insufficient'],
    ['interval', { n: 36.5, events: 36 }, 'insufficient'],
    ['interval', { n: 36 }, 'insufficient'],
    ['paired', cells(150, 0, 0, 0), 'pass'],
    ['paired', cells(149, 0, 0, 0), 'fail'],
    ['paired', { ...cells(150, 0, 0, 0), n: 151 }, 'insufficient'],
    ['paired', cells(300, 0, -1, 0), 'insufficient'],
    ['bootstrap', differences(0.1, 0.2, 0.3), 'pass'],
    ['bootstrap', differences(-0.1, -0.2, 0.3), 'fail'],
    ['bootstrap', differences(0.1, 0.1, 0.1), 'insufficient'],
    ['bootstrap', differences(0.1, 2), 'insufficient'],
    ['bootstrap', { ...differences(0.1, 0.2), n: 100 }, 'insufficient'],
    ['countMax', { n: 9, events: 2 }, 'pass'],
    ['countMax', { n: 9, events: 3 }, 'fail'],
    ['countMax', { n: 9, events: -1 }, 'insufficient'],
    ['countMin', { n: 9, events: 2 }, 'pass'],
    ['countMin', { n: 9, events: 1 }, 'fail'],
    ['countMin', { n: 1, events: 2 }, 'insufficient'],
    ['value', { n: 1, value: 500 }, 'pass'],
    ['value', { n: 1, value: 500.1 }, 'fail'],
    ['value', { n: 1, value: null }, 'insufficient'],
    ['minimumN', { n: 10 }, 'pass'],
    ['minimumN', { n: 9 }, 'insufficient'],
    ['evidence', records(good('x'), good('y')), 'pass'],
    ['evidence', records(good('x')), 'insufficient'],
    ['evidence', records(good('x'), good('y', { expiresAt: NOW })), 'fail'],
    ['evidence', records(good('x'), good('y', { expiresAt: 'soon' })), 'fail'],
    ['evidence', records(good('x'), good('y'), good('y', { passed: false })), 'fail'],
    ['evidence', records(good('y', { passed: false })), 'fail'],
    ['predicate', { n: 10 }, 'pass'],
    ['predicate', { n: 9 }, 'fail'],
    ['predicate', {}, 'insufficient'],
  ])('%s on %j is %s', (kind, pooled, status) => {
    const report = reportOn(GATES[kind](), { pooled });
    expect([report.gateEvidence[0].status, report.decision]).toEqual([status, OUTCOME[status]]);
  });

  test.each(['interval', 'paired', 'bootstrap', 'countMax', 'countMin', 'value', 'minimumN', 'evidence'])(
    '%s holds on no items',
    (kind) => {
      for (const pooled of [null, { ...cells(0, 0, 0, 0), events: 0, value: 0, differences: [], available: [] }])
        expect(reportOn(GATES[kind](), { pooled }).decision).toBe('HOLD');
    },
  );

  test('an upper Wilson bound and a superiority test read the right end', () => {
    const upper = (value) =>
      GATES.interval({
        ...atMost(value),
        statistic: { kind: 'interval-bound', method: 'wilson', bound: 'upper', levelBps: 9500 },
      });
    const superior = (marginBps) =>
      GATES.paired({
        statistic: { kind: 'paired-difference', method: 'newcombe', mode: 'superiority', marginBps, levelBps: 9500 },
      });
    expect([2776, 2775].map((limit) => reportOn(upper(limit), { pooled: { n: 10, events: 0 } }).decision)).toEqual([
      'PROMOTE',
      'ROLLBACK',
    ]);
    expect([568, 569].map((margin) => reportOn(superior(margin), { pooled: cells(36, 12, 2, 0) }).decision)).toEqual([
      'PROMOTE',
      'ROLLBACK',
    ]);
  });

  test.each([
    [{}, 'PROMOTE'],
    [{ integrity_mode: 'constructor' }, 'HOLD'],
    [{ trusted_score_source: 'fresh-workspace' }, 'HOLD'],
    [{ sample_n: 0 }, 'HOLD'],
    [{ uncertainty: null }, 'HOLD'],
    [{ fresh_workspace_required: true }, 'HOLD'],
    [{ release_gate: { decision: 'HOLD', reasons: [] } }, 'HOLD'],
    [{ release_gate: { decision: 'ROLLBACK', reasons: [] } }, 'ROLLBACK'],
    [{ compromise_labels: ['edit'], sample_n: 'many' }, 'ROLLBACK'],
  ])('an upstream record with %j gives %s', (change, decision) => {
    const report = reportOn(GATES.upstream(), { upstream: { ...CLEAN, ...change } });
    expect([report.gateEvidence[0].outcome, report.decision]).toEqual([decision, decision]);
  });

  test.each([
    [{ n: 200, events: 180 }, 'HOLD'],
    [{ n: 200, events: 150 }, 'ROLLBACK'],
    [{ n: 200, events: 150, favourable: { n: 200, events: 200 } }, 'HOLD'],
  ])('with onRefuted, %j gives %s', (pooled, decision) => {
    expect(reportOn(GATES.interval({ onFail: 'HOLD', onRefuted: 'ROLLBACK' }), { pooled }).decision).toBe(decision);
  });

  test('slices share the error rate of a refutation', () => {
    // 0 of 2 against 86%: the chance is 0.14² = 1.96%, between 2.5% and half of it.
    const gate = GATES.interval({ ...atLeast(8600), onFail: 'HOLD', onRefuted: 'ROLLBACK', scope: { mode: 'each' } });
    const bySlice = { a: { n: 2, events: 0 }, b: { n: 99, events: 99 } };
    expect([['a'], ['a', 'b']].map((slices) => reportOn(gate, { bySlice, spec: { slices } }).decision)).toEqual([
      'ROLLBACK',
      'HOLD',
    ]);
  });
});

describe('scopes', () => {
  test.each([
    [{ mode: 'all' }, [[null, 20, 'fail']]],
    [
      { mode: 'each' },
      [
        ['a', 5, 'pass'],
        ['b', 6, 'pass'],
        ['c', null, 'insufficient'],
      ],
    ],
    [{ mode: 'each', except: ['c', 'a'] }, [['b', 6, 'pass']]],
    [{ mode: 'listed', slices: ['a'] }, [['a', 5, 'pass']]],
    [{ mode: 'pooled', slices: ['a', 'b'] }, [[null, 11, 'fail']]],
    [{ mode: 'pooled', slices: ['a', 'c'] }, [[null, null, 'insufficient']]],
  ])('%j gives its rows', (scope, rows) => {
    const report = reportOn(GATES.countMax({ scope }), {
      pooled: { n: 20, events: 9 },
      bySlice: { a: { n: 5, events: 1 }, b: { n: 6, events: 2 } },
      spec: { slices: ['a', 'b', 'c'] },
    });
    expect(report.gateEvidence.slice(0, -1).map(({ slice, n, status }) => [slice, n, status])).toEqual(rows);
  });
});

describe('predicates', () => {
  const leaf = (op, pointer, right) => ({ op, left: { source: 'input', pointer }, right });
  const [yes, no, unknown] = [leaf('eq', '/a', 1), leaf('gt', '/a', 1), leaf('eq', '/absent', 1)];
  test.each([
    [{ all: [yes, unknown] }, 'unknown'],
    [{ all: [unknown, no] }, false],
    [{ any: [unknown, yes] }, true],
    [{ any: [no, unknown] }, 'unknown'],
    [{ not: unknown }, 'unknown'],
    [{ not: no }, true],
    [leaf('ne', '/absent', 1), 'unknown'],
    [leaf('lt', '/a', '2'), 'unknown'],
    [leaf('exists', '/constructor'), false],
    [leaf('exists', '/x~1y/length'), false],
    [leaf('eq', '/x~1y/0', { q: 2, p: 1 }), true],
  ])('%j is %s', (predicate, truth) => {
    expect(evaluatePredicate(predicate, { input: { a: 1, 'x/y': [{ p: 1, q: 2 }] }, decisions: {} })).toBe(truth);
  });
});

describe('refusals', () => {
  const parameters = { most: { type: 'count', direction: 'lower-is-stricter', default: 2 } };
  const byParameter = (more) =>
    packOf([GATES.countMax({ threshold: { op: 'lte', param: 'most' }, ...more })], { parameters });
  const load = (gate) => () => new GateRegistry([packOf([gate], { parameters })]);
  const bind = (pack, options) => () => evaluateGates(inputFor(pack, options));
  const plain = packOf([GATES.countMax()]);
  const call = (change) => () => {
    const input = inputFor(plain);
    evaluateGates({ ...input, ...change(input) });
  };
  const floor = (gate, more) => ({ floors: { floors: [{ pack: packOf([gate], {}, 'project:floor'), ...more }] } });

  test.each([
    [
      'a threshold with a value and a parameter',
      load(GATES.countMax({ threshold: { op: 'lte', value: 9, param: 'most' } })),
      'pack-invalid',
    ],
    ['a direction against its operator', load(GATES.countMax({ direction: 'higher-is-stricter' })), 'pack-invalid'],
    ['a bound against its operator', load(GATES.bootstrap(atMost(0))), 'pack-invalid'],
    ['a parameter against its gate', load(GATES.countMin({ threshold: { op: 'gte', param: 'most' } })), 'pack-invalid'],
    [
      '"ne" with nothing to compare',
      load(GATES.predicate({ predicate: { op: 'ne', left: { source: 'input', pointer: '' } } })),
      'pack-invalid',
    ],
    ['a rollback on missing data', load(GATES.value({ onInsufficient: 'ROLLBACK' })), 'pack-invalid'],
    [
      'a parameter past a floor gate’s default',
      bind(byParameter({ floor: true }), { spec: { parameters: { 'project:study.most': 3 } } }),
      'floor-loosened',
    ],
    [
      'a parameter of the wrong type',
      bind(byParameter(), { spec: { parameters: { 'project:study.most': 0.5 } } }),
      'parameter-invalid',
    ],
    ['an unknown parameter', bind(plain, { spec: { parameters: { most: 1 } } }), 'parameter-unknown'],
    [
      'excepting every slice',
      bind(packOf([GATES.countMax({ scope: { mode: 'each', except: ['a', 'b'] } })])),
      'binding-invalid',
    ],
    ['an unpinned provider', bind(plain, { spec: { metricProviders: [] } }), 'binding-invalid'],
    ['an omitted floor', bind(plain, floor(GATES.value())), 'floor-omitted'],
    [
      'a floor’s slice left out',
      bind(
        packOf([GATES.countMax({ scope: { mode: 'each' } })]),
        floor(GATES.countMax({ scope: { mode: 'listed', slices: ['z'] } })),
      ),
      'floor-loosened',
    ],
    ['a ceiling above the policy’s', bind(plain, { floors: { ceilings: { '*': 'HOLD' } } }), 'floor-loosened'],
    [
      'a study ceiling without "*"',
      () => resolveProjectFloors({ gates: { ceilings: { study: 'HOLD' } } }),
      'floors-invalid',
    ],
    ['absent floors', call(() => ({ floors: undefined })), 'floors-missing'],
    ['a look-alike registry', call(() => ({ registry: { find() {} } })), 'registry-invalid'],
    [
      'a changed pack',
      call(() => ({ registry: inputFor(packOf([GATES.countMax(atMost(3))])).registry })),
      'pin-mismatch',
    ],
    ['another binding', call(() => ({ trustedBindingDigest: digestOf(0) })), 'binding-untrusted'],
    [
      'an edited holdout',
      call(({ holdout }) => ({ holdout: { ...holdout, firstAccessedAt: null } })),
      'holdout-invalid',
    ],
    [
      'access at the freeze',
      call(({ holdout }) => ({ holdout: sealGateHoldout({ ...holdout, firstAccessedAt: FROZEN }) })),
      'frozen-after-access',
    ],
    ['no upstream record', call(() => ({ upstream: null })), 'upstream-missing'],
    [
      'an edited upstream record',
      call(({ upstream }) => ({ upstream: { ...upstream, metadata: {} } })),
      'upstream-invalid',
    ],
    ['absent metric sections', call(() => ({ metrics: { providers: {} } })), 'metrics-invalid'],
  ])('%s is refused', (_, action, code) => expect(refusalOf(action)).toBe(code));
});

describe('reports', () => {
  const failing = () => inputFor(packOf([GATES.countMax()]), { pooled: { n: 9, events: 3 } });
  const resealed = ({ digest: _, ...body }) => ({ ...body, digest: digestOf(body) });

  test('a ceiling caps the decision, and references are only reported', () => {
    const spec = { ceiling: 'HOLD', references: [{ name: 'r', kind: 'always-review' }] };
    expect(reportOn(GATES.minimumN(), { pooled: { n: 10 }, spec })).toMatchObject({
      decision: 'HOLD',
      ceilings: { packOutcome: 'PROMOTE', upstreamCeiling: 'PROMOTE', bindingCeiling: 'HOLD' },
      references: [{ name: 'r', observed: false }],
    });
  });

  test.each([
    ['report-digest-mismatch', (report) => ({ ...report, decision: 'HOLD' })],
    ['report-upgrades-component', (report) => resealed({ ...report, decision: 'PROMOTE' })],
    ['report-reevaluation-mismatch', (report) => resealed({ ...report, floors: { mode: 'opt-out' } })],
    ['report-metrics-mismatch', () => reportOn(GATES.countMax(), { pooled: { n: 9, events: 0 } })],
    ['report-binding-untrusted', () => reportOn(GATES.countMax(atMost(3)), { pooled: { n: 9, events: 3 } })],
    ['report-schema:', () => null],
  ])('a forged report gives %s', (reason, forge) => {
    const report = evaluateGates(failing());
    expect(validateGateReport(report, failing())).toEqual({ valid: true, reasons: [] });
    expect(validateGateReport(forge(report), failing())).toEqual({
      valid: false,
      reasons: expect.arrayContaining([reason]),
    });
  });
});

describe('properties', () => {
  const SEEDED = { seed: 20_260_101, numRuns: 60 };
  const observation = fc.tuple(fc.integer({ min: 40, max: 300 }), fc.nat(3)).map(([n, bad]) => ({
    ...cells(n - bad, bad, 0, 0),
    events: n - bad,
    value: bad,
    available: [good('x'), good('y')],
  }));
  const kinds = fc.subarray(['interval', 'paired', 'countMin', 'value', 'minimumN', 'evidence'], { minLength: 1 });
  const reversed = (value) => {
    if (Array.isArray(value)) return value.map(reversed);
    if (!value || typeof value !== 'object') return value;
    return Object.fromEntries(
      Object.entries(value)
        .map(([key, inner]) => [key, reversed(inner)])
        .reverse(),
    );
  };

  test('the same inputs, with keys in any order, give the same bytes', () => {
    fc.assert(
      fc.property(kinds, observation, (names, pooled) => {
        const gates = names.map((name) => GATES[name]());
        expect(canonicalJson(reportOn(reversed(gates), { pooled: reversed(pooled) }))).toBe(
          canonicalJson(reportOn(gates, { pooled })),
        );
      }),
      SEEDED,
    );
  });

  test('removing what a gate reads never promotes', () => {
    const READS = {
      interval: 'events',
      paired: 'paired',
      countMin: 'events',
      value: 'value',
      minimumN: 'n',
      evidence: 'available',
    };
    const scopes = fc.constantFrom(
      { mode: 'each' },
      { mode: 'listed', slices: ['b'] },
      { mode: 'pooled', slices: ['a', 'b'] },
    );
    fc.assert(
      fc.property(kinds, observation, scopes, fc.boolean(), (names, a, scope, whole) => {
        const { [READS[names[0]]]: _, ...b } = a;
        const gates = names.map((name) => GATES[name]({ scope }));
        expect(reportOn(gates, { bySlice: whole ? { a } : { a, b } }).decision).not.toBe('PROMOTE');
      }),
      SEEDED,
    );
  });
});

describe.skipIf(noData)('existing documents', () => {
  const read = (name) => parse(readFileSync(dataPath('gates-and-decisions', name), 'utf8'));

  test.each([
    ['valid-binding.json', ['valid-pack.json'], ['38a59f70']],
    [
      'd29-v8-binding.extracted.json',
      ['integrity-ceiling.gatepack.yaml', 'absolute-screening.gatepack.yaml'],
      ['ada18c60', 'dd943cf0'],
    ],
  ])('%s resolves with its recorded digests', (binding, packs, digests) => {
    const resolved = resolveGateBinding({
      binding: read(binding),
      registry: new GateRegistry(packs.map(read)),
      floors: packs.length > 1 ? {} : 'none-explicit-opt-out',
    });
    expect(resolved.packs.map(({ pin }) => pin.digest.slice(7, 15)).sort()).toEqual(digests);
    expect(digestOf(resolved.binding)).toBe(digestOf(read(binding)));
  });

  test.each(['coverage-floor-pack.json', 'ci-flake.gatepack.yaml'])('%s loads', (name) => {
    expect(new GateRegistry().register(read(name)).pin.digest).toBe(digestOf(read(name)));
  });

  test.each(['integrity-ceiling.gatepack.json', 'absolute-screening.gatepack.yaml'])(
    'the shipped %s has the gates and parameters of the original',
    (name) => {
      const bare = (pack) =>
        JSON.parse(
          JSON.stringify(pack, (key, value) => (key === 'description' || key === 'combine' ? undefined : value)),
        );
      expect(bare(parse(readFileSync(`gate-packs/decision-engine/${name}`, 'utf8')))).toEqual(
        bare(read(name.replace('.json', '.yaml'))),
      );
    },
  );

  test('the five published providers keep their digests', () => {
    const digests = Object.values(read('provider-descriptors.derived.json')).map(digestOf);
    expect(BUILT_IN_PROVIDERS.filter(({ sourceDigest }) => digests.includes(sourceDigest))).toHaveLength(5);
  });

  test('an upgraded report is invalid', () => {
    expect(validateGateReport(read('invalid-report-upgraded.json'), inputFor(packOf([GATES.value()]))).valid).toBe(
      false,
    );
  });
});

describe('the library', () => {
  const floors = [{ use: 'core:tests/passing' }];

  test('takes the floors from a policy or from its gates section, and refuses anything else', () => {
    expect(resolveProjectFloors({ gates: { floors } })).toEqual({ floors });
    expect(resolveProjectFloors({ floors })).toEqual({ floors });
    expect(resolveProjectFloors({ providers: ['claude'], version: 1 })).toEqual({});
    for (const given of [undefined, null, [], 'floors'])
      expect(refusalOf(() => resolveProjectFloors(given))).toBe('floors-missing');
    for (const given of [{ floors: [{}] }, { floors, gates: {} }])
      expect(refusalOf(() => resolveProjectFloors(given))).toBe('floors-invalid');
  });

  test('has the shipped packs, the providers that they read, and its error class', async () => {
    const registry = new GateRegistry(shippedGatePacks());
    expect(registry.find('core:tests/passing').pack.spec.gates).toHaveLength(1);
    const rows = [true, false, false].map((event, id) => ({ id, slice: 'a', metric: 'coverage', event }));
    expect(computeProviderMetrics('test.proportion/v1', rows).metrics.coverage.pooled).toEqual({ n: 3, events: 1 });
    expect(refusalOf(() => computeProviderMetrics('tests/v1', rows))).toBe('provider-invalid');
    const { providers } = await measureEvidence([
      { path: 'junit.xml', content: junit({ a: 'passed', b: 'failure' }) },
      { path: 'rows.jsonl', content: evalRows(3, 4) },
    ]);
    expect(providers['tests/v1'].metrics['tests-failed'].pooled).toEqual({ n: 2, events: 1 });
    expect(providers['evals/v1'].metrics['pass-rate'].pooled).toMatchObject({ n: 4, events: 3 });
    expect(() =>
      pairedBinaryDifferenceInterval({ counts: { b: 2, c: 2, n: 3 }, levelBps: 9500, method: 'tango' }),
    ).toThrow(PairedDifferenceError);
    expect(DECISION_GATE_SUITES['drift-suite-complete']).toMatchObject({ gate: 'G4', caseIds: ['TV10', 'TV20'] });
  });

  test("Newcombe's method is one under either name, and a report keeps the name as written", () => {
    const gate = (method) => GATES.paired({ statistic: { ...GATES.paired().statistic, method } });
    const parent = packOf([gate('newcombe')]);
    const { resolvedDigest: _, ...pin } = new GateRegistry([parent]).find('project:study').pin;
    const extend = (method) =>
      refusalOf(() => new GateRegistry([parent, packOf([gate(method)], { extends: pin }, 'project:child')]));
    expect([extend('newcombe-10'), extend('tango')]).toEqual([undefined, 'pack-loosens-parent']);

    const pooled = { n: 100, paired: { both: 90, candidateOnly: 8, baselineOnly: 1, neither: 1 } };
    const [short, full] = ['newcombe', 'newcombe-10'].map((method) => reportOn(gate(method), { pooled }));
    expect(short.gateEvidence[0].statistic).toEqual({ ...full.gateEvidence[0].statistic, method: 'newcombe' });
    const firstRelease = structuredClone(short);
    firstRelease.gateEvidence[0].statistic.method = 'newcombe-10';
    for (const report of [short, resealed(firstRelease)])
      expect(validateGateReport(report, inputFor(parent, { pooled }))).toEqual({ valid: true, reasons: [] });
  });
});
