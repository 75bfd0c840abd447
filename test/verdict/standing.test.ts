import { expect, test } from 'vitest';
import ceiling from '../../gate-packs/decision-engine/integrity-ceiling.gatepack.json' with { type: 'json' };
import { PROVIDERS } from '../../src/evidence/providers/index.js';
import { planNamed } from '../../src/policy/policy.js';
import { standing } from '../../src/verdict/standing.js';
import { GATES } from '../support/engine.js';
import { evaluationOf, FLOOR_PACK, factsOf, floorsOf, NOW } from '../support/facts.js';
import { digest, noFailures, packOf } from '../support/packs.js';

const TODAY = {
  now: new Date(NOW),
  workspaceId: 'shop',
  policy: {},
  floors: floorsOf([FLOOR_PACK]).expanded,
  builtIns: PROVIDERS,
  bundleProviders: [],
  trustedPacks: [FLOOR_PACK, ceiling],
  sourceState: digest('source'),
  base: 'base',
  hasChanges: true,
  baseIsTrusted: true,
  baselineMoved: false,
};
const shortfallsOf = (record, today = {}) =>
  standing(record, { ...TODAY, ...today }).map(({ aspect, code }) => `${aspect} ${code}`);
const asRecord = (evaluation) => ({ context: evaluation.context, evaluation });
const renamed = (pack) => ({ ...pack, metadata: { ...pack.metadata, description: 'Edited.' } });
const reviewer = { keyId: 'reviewer', purposes: ['approval'] };
const approved = { approvals: [{ digest: digest('approval'), keyId: 'reviewer' }] };
const skipping = { notApplicable: [{ id: 'project:other', digest: digest('entry') }] };

test.each([
  ['nothing has changed', {}, {}, []],
  ['it is from another workspace', {}, { workspaceId: 'other' }, ['workspace workspace-mismatch']],
  ['the source has changed', {}, { sourceState: digest('edited') }, ['source source-differs']],
  [
    'a floor was added',
    {},
    { floors: floorsOf([FLOOR_PACK, packOf('project:more', [{ ...noFailures, id: 'more' }])]).expanded },
    ['floors floors-not-met'],
  ],
  [
    'a floor reads other code',
    {},
    { bundleProviders: [{ id: 'tests/v1', codeDigest: digest('code') }] },
    ['floors floors-not-met'],
  ],
  [
    'its provenance is now too weak',
    {},
    { policy: { provenance: 'executed' } },
    ['floors floors-not-met', 'rules policy-differs'],
  ],
  ['more paths are protected', {}, { policy: { protect: ['gold'] } }, ['rules policy-differs']],
  ['its base is not on the trusted branch', {}, { baseIsTrusted: false }, ['rules base-untrusted']],
  ['the pinned baseline has moved', {}, { baselineMoved: true }, ['rules policy-differs']],
  ['the base has moved, and it read no diff', {}, { base: 'later' }, []],
  ['it skipped a floor on the diff from another base', skipping, { base: 'later' }, ['rules base-untrusted']],
  ['it skipped a floor, and has since been merged', skipping, { base: 'later', hasChanges: false }, []],
  [
    'a shipped pack in it is not the shipped one',
    {},
    { trustedPacks: [FLOOR_PACK, renamed(ceiling)] },
    ['floors pin-mismatch'],
  ],
  ['a floor pack has been edited', {}, { trustedPacks: [renamed(FLOOR_PACK), ceiling] }, ['rules pin-mismatch']],
  ['it claims a shipped pack that is unknown here', {}, { trustedPacks: [FLOOR_PACK] }, ['rules pin-mismatch']],
  ['its reviewer is current', approved, { policy: { trustRoot: { keys: [reviewer] } } }, []],
  [
    'its reviewer is revoked',
    approved,
    { policy: { trustRoot: { keys: [reviewer], revokedKeyIds: ['reviewer'] } } },
    ['floors approval-untrusted'],
  ],
  [
    'several things are amiss',
    {},
    { baseIsTrusted: false, baselineMoved: true, sourceState: digest('edited') },
    ['rules base-untrusted', 'rules policy-differs', 'source source-differs'],
  ],
])('an evaluation, when %s', (_, fields, today, expected) => {
  expect(shortfallsOf(asRecord({ ...evaluationOf(), ...fields }), today)).toEqual(expected);
});

test('an evaluation falls short once an attestation behind it has expired', () => {
  const pack = packOf('project:attested', [GATES.evidence({ evidence: { required: ['x'] } })]);
  const pooled = { n: 1, available: [{ id: 'x', passed: true, expiresAt: '2026-06-01T00:00:00Z' }] };
  const record = asRecord(evaluationOf(factsOf(undefined, { pack, pooled })));
  const { expanded: floors } = floorsOf([pack]);
  expect(shortfallsOf(record, { floors })).toEqual([]);
  expect(shortfallsOf(record, { floors, now: new Date('2026-06-02') })).toEqual(['floors evidence-expired']);
});

test('a qualification falls short with another plan, or with altered or expired artifacts', () => {
  const policy = { qualification: { release: { cases: [{ id: 'a' }] } } };
  const record = {
    context: evaluationOf().context,
    plan: { name: 'release', digest: planNamed(policy, 'release').digest },
  };
  expect(shortfallsOf(record, { policy })).toEqual([]);
  expect(shortfallsOf(record)).toEqual(['floors policy-differs']);
  expect(shortfallsOf(record, { policy, artifacts: 'altered' })).toEqual(['floors artifact-altered']);
  expect(shortfallsOf(record, { policy, artifacts: 'expired' })).toEqual(['floors evidence-expired']);
});
