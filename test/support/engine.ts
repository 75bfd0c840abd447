import { readFileSync } from 'node:fs';
import { BUILT_IN_PROVIDERS, GateRegistry } from '../../src/evidence/gate-registry.js';
import { evaluateGates } from '../../src/gates/evaluate.js';
import { sealGateHoldout } from '../../src/gates/holdout.js';
import { sealUpstream } from '../../src/gates/upstream.js';
import { digestOf } from '../../src/integrity/digest.js';

export const NOW = '2026-03-01T00:00:00.000Z';
export const FROZEN = '2026-01-01T00:00:00.000Z';
const CEILING = JSON.parse(readFileSync('gate-packs/decision-engine/integrity-ceiling.gatepack.json', 'utf8'));
const PROVIDERS = BUILT_IN_PROVIDERS.filter(({ id }) => id.startsWith('test.'));

export const CLEAN = {
  sample_n: 10,
  uncertainty: {},
  paired_baseline: {},
  integrity_mode: 'locked',
  fresh_workspace_required: false,
  fresh_workspace_verified: false,
  integrity_state: 'verified',
  trusted_score_source: 'locked-artifact-snapshot',
  compromise_labels: [],
  weak_signal_reason: null,
  release_gate: { decision: 'PROMOTE', reasons: [] },
};

const gate =
  (kind, name, fields) =>
  (overrides = {}) => ({
    id: kind,
    kind,
    scope: { mode: 'all' },
    direction: 'higher-is-stricter',
    onFail: 'ROLLBACK',
    ...(name && { metric: { provider: PROVIDERS.find(({ metrics }) => name in metrics).id, name } }),
    ...fields,
    ...overrides,
  });
export const atLeast = (value) => ({ threshold: { op: 'gte', value } });
export const atMost = (value) => ({ threshold: { op: 'lte', value }, direction: 'lower-is-stricter' });

/** A maker for one gate of each kind. */
export const GATES = {
  interval: gate('interval-bound', 'coverage', {
    ...atLeast(9000),
    statistic: { kind: 'interval-bound', method: 'clopper-pearson', bound: 'lower', levelBps: 9500 },
  }),
  paired: gate('paired-difference', 'contrast', {
    statistic: { kind: 'paired-difference', method: 'tango', mode: 'non-inferiority', marginBps: -250, levelBps: 9500 },
  }),
  bootstrap: gate('bootstrap-bound', 'delta', {
    ...atLeast(-250),
    statistic: { kind: 'bootstrap-bound', bound: 'lower', levelBps: 9500, seed: 1, resamples: 400, bounds: [-1, 1] },
  }),
  countMax: gate('count-max', 'coverage', atMost(2)),
  countMin: gate('count-min', 'coverage', atLeast(2)),
  value: gate('value-threshold', 'measurement', atMost(500)),
  minimumN: gate('minimum-n', 'coverage', { minimumN: 10 }),
  evidence: gate('evidence', 'attestations', { evidence: { required: ['x', 'y'] } }),
  predicate: gate('predicate', undefined, {
    predicate: {
      op: 'gte',
      left: { source: 'input', pointer: '/metrics/providers/test.proportion~1v1/metrics/coverage/pooled/n' },
      right: 10,
    },
  }),
  upstream: gate('upstream-ceiling', undefined, { onFail: 'HOLD' }),
};

export const packOf = (gates, spec = {}, id = 'project:study') => ({
  apiVersion: 'gates.aiwg.io/v1alpha1',
  kind: 'GatePack',
  metadata: { id, version: '1.0.0', description: 'A pack for a test.' },
  spec: {
    metrics: Object.fromEntries(
      PROVIDERS.flatMap(({ id: provider, metrics }) =>
        Object.entries(metrics).map(([name, kind]) => [name, { provider, kind }]),
      ),
    ),
    gates,
    ...spec,
  },
});

/** The library's whole input for one pack. Every metric has the same observations. */
export function inputFor(pack, { pooled = null, bySlice = {}, spec = {}, upstream = CLEAN, floors = {} } = {}) {
  const registry = new GateRegistry([pack, CEILING]);
  const binding = {
    apiVersion: 'gates.aiwg.io/v1alpha1',
    kind: 'GateBinding',
    metadata: { id: 'study', version: '1.0.0', description: 'A binding for a test.' },
    spec: {
      packs: [pack, CEILING].map(({ metadata }) => registry.find(metadata.id).pin),
      parameters: {},
      slices: ['a', 'b'],
      references: [],
      metricProviders: PROVIDERS.map(({ id, version, sourceDigest }) => ({ id, version, sourceDigest })),
      registeredAt: FROZEN,
      frozenAt: FROZEN,
      ...spec,
    },
  };
  const sections = PROVIDERS.map(({ id, version, sourceDigest, metrics }) => [
    id,
    {
      version,
      sourceDigest,
      metrics: Object.fromEntries(Object.keys(metrics).map((name) => [name, { pooled, bySlice }])),
    },
  ]);
  return {
    binding,
    registry,
    trustedBindingDigest: digestOf(binding),
    holdout: sealGateHoldout({ frozenDigest: digestOf(binding), firstAccessedAt: '2026-02-01T00:00:00.000Z' }),
    metrics: { providers: Object.fromEntries(sections) },
    upstream: sealUpstream(upstream),
    now: NOW,
    floors,
  };
}

export const reportOn = (gates, options) => evaluateGates(inputFor(packOf([gates].flat()), options));

/** The code that an action is refused with, or undefined if it is not. */
export function refusalOf(action) {
  try {
    action();
  } catch (error) {
    if (error.code === undefined) throw error;
    return error.code;
  }
}
