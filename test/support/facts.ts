import ceiling from '../../gate-packs/decision-engine/integrity-ceiling.gatepack.json' with { type: 'json' };
import { GateRegistry } from '../../src/evidence/gate-registry.js';
import { PROVIDERS } from '../../src/evidence/providers/index.js';
import { draftBinding } from '../../src/packs/draft.js';
import { expandFloorPacks } from '../../src/packs/floors.js';
import { resolveAgainst } from '../../src/packs/resolve.js';
import { rulesDigestOf } from '../../src/policy/policy.js';
import { Approvals } from '../../src/verdict/approvals.js';
import { deriveEvaluation } from '../../src/verdict/derive.js';
import { recordedInputs } from '../../src/verdict/facts.js';
import { digest, packOf } from './packs.js';

// Facts for the trust rules, made in memory.

export const NOW = '2026-03-01T00:00:00.000Z';
export const FLOOR_PACK = packOf('project:floor');
export const UNGUARDED = { 'protected-path': [], 'policy-changed': [], 'baseline-changed': [], 'needs-filter': [] };

export const fileOf = (fields = {}) => ({
  path: 'out/junit.xml',
  role: 'candidate',
  format: 'junit',
  provider: 'tests/v1',
  digest: digest('results'),
  counts: { total: 3 },
  origin: 'workspace',
  ...fields,
});

export function floorsOf(packs, entries = packs.map(({ metadata }) => ({ use: metadata.id }))) {
  const catalog = GateRegistry.snapshot(new GateRegistry([...packs, ceiling]));
  return { catalog, entries, expanded: expandFloorPacks({ floors: entries }, catalog) };
}

/** An honest change whose three tests pass, after `edit`. `pooled` is what each metric of the pack measured. */
export function factsOf(
  edit = (_facts) => {},
  { pack = FLOOR_PACK, policy = {}, pooled = { n: 3, events: 0 }, draft = {} } = {},
) {
  const { catalog, entries, expanded } = floorsOf([pack]);
  const resolved = resolveAgainst(draftBinding(draft, catalog, expanded, NOW), catalog, expanded);
  const metrics = Object.fromEntries(Object.keys(pack.spec.metrics).map((name) => [name, { pooled, bySlice: {} }]));
  const sections = resolved.binding.spec.metricProviders.map(({ id, ...pin }) => [id, { ...pin, metrics }]);
  const facts = {
    policy,
    context: {
      workspaceId: 'shop',
      sourceState: digest('source'),
      dirty: false,
      head: 'head',
      trusted: 'base',
      base: 'base',
      policyDigest: null,
      rulesDigest: rulesDigestOf(policy),
    },
    now: NOW,
    resolved,
    floors: { floors: entries },
    excused: [],
    bundleProviders: [],
    checkout: { toFetch: undefined, changedElsewhere: [], installedElsewhere: [] },
    change: { branch: 'work', count: 0, paths: [] },
    watched: { before: { ...UNGUARDED } },
    runs: [],
    evidence: {
      files: [fileOf()],
      absent: [],
      named: [],
      partial: [],
      ages: [],
      losses: {},
      asserted: false,
      mapped: false,
    },
    metrics: { providers: Object.fromEntries(sections) },
    sample: { slices: [], withoutIds: [] },
    study: { freeze: undefined, accesses: [], changedHoldout: [] },
    tries: [],
    experiments: { intent: undefined, items: {}, doubts: [], trials: [] },
    awaitingIntent: [],
  };
  edit(facts);
  return facts;
}

export const approvalsFor = (grants = [], workspaceId = 'shop') =>
  new Approvals('shop', [{ digest: digest(grants), keyId: 'reviewer', body: { workspaceId, grants } }]);

export const evaluationOf = (facts = factsOf(), approvals = approvalsFor()) =>
  deriveEvaluation(recordedInputs(facts, approvals), PROVIDERS).evaluation;
