import { describe, expect, test } from 'vitest';
import { reviewersOf } from '../../src/verdict/approvals.js';
import { GATES } from '../support/engine.js';
import { approvalsFor, evaluationOf, factsOf, fileOf, NOW, UNGUARDED } from '../support/facts.js';
import { digest, packOf } from '../support/packs.js';

const edit = { path: 'gold/a.txt', before: 'one', after: 'two' };
const run = (fields) => ({
  name: 'test',
  ending: 'exited 0',
  ok: true,
  unwritten: [],
  overwritten: [],
  unserved: [],
  judgedByGate: false,
  ...fields,
});
const after = (fields) => ({ guarded: UNGUARDED, edited: [], touched: [], ...fields });
const age = (fields) => ({
  path: 'out/junit.xml',
  committed: false,
  changedSinceBase: true,
  editedAfter: 'src/a.js',
  ...fields,
});
const attemptNumber = (attempt) => ({ gateId: 'rate', key: 'rate', levelBps: 9500, evidence: digest('rows'), attempt });
const frozen = { at: '2026-01-01T00:00:00Z', ordinal: 2 };

/** Each case sets the facts at some dotted paths. */
const factsWith = (values, options = {}) =>
  factsOf((facts) => {
    for (const [path, value] of Object.entries(values)) {
      const keys = path.split('.');
      keys.slice(0, -1).reduce((parent, key) => parent[key], facts)[keys.at(-1)] = value;
    }
  }, options);

test.each([
  ['protected-path', 'ROLLBACK', true, { 'watched.before.protected-path': [edit] }],
  [
    'protected-path',
    'ROLLBACK',
    true,
    { 'watched.after': after({ guarded: { ...UNGUARDED, 'protected-path': [edit] } }) },
  ],
  ['policy-changed', 'HOLD', true, { 'watched.before.policy-changed': [edit] }],
  ['baseline-changed', 'HOLD', true, { 'watched.before.baseline-changed': [edit] }],
  ['source-changed', 'HOLD', false, { 'watched.after': after({ edited: ['src/a.js'] }) }],
  ['source-changed', 'HOLD', false, { 'watched.after': after({ touched: ['gold/a.txt'] }) }],
  ['needs-filter', 'HOLD', true, { 'watched.before.needs-filter': [edit] }],
  ['trusted-branch-missing', 'HOLD', false, { 'checkout.toFetch': 'git fetch' }],
  ['changes-elsewhere', 'HOLD', false, { 'checkout.changedElsewhere': ['../work'] }],
  ['install-elsewhere', 'HOLD', false, { 'checkout.installedElsewhere': ['shop'] }],
  ['holdout-changed', 'ROLLBACK', false, { 'study.changedHoldout': ['gold/a.txt'] }],
  ['not-preregistered', 'HOLD', false, { policy: { preregistration: 'required' } }],
  [
    'not-preregistered',
    'HOLD',
    false,
    {
      policy: { preregistration: 'required' },
      'study.freeze': frozen,
      'study.accesses': [{ at: NOW, freezesBefore: 1 }],
    },
  ],
  [
    'not-preregistered',
    'HOLD',
    false,
    {
      policy: { preregistration: 'required' },
      'study.freeze': frozen,
      'study.accesses': [{ at: '2025-01-01T00:00:00Z', freezesBefore: 2 }],
    },
  ],
  ['test-missing', 'HOLD', true, { 'evidence.losses': { 'tests/v1': { 'test-missing': ['a'] } } }],
  ['test-skipped', 'HOLD', true, { 'evidence.losses': { 'tests/v1': { 'test-skipped': ['a'] } } }],
  ['item-missing', 'HOLD', true, { 'evidence.losses': { 'tests/v1': { 'item-missing': ['a'] } } }],
  ['attempts-exhausted', 'HOLD', true, { policy: { retries: 'spend-alpha' }, tries: [attemptNumber(40)] }],
  ['command-failed', 'HOLD', false, { runs: [run({ ok: false })] }],
  ['command-no-results', 'HOLD', false, { runs: [run({ unwritten: ['out/junit.xml'] })] }],
  ['command-no-results', 'HOLD', false, { runs: [run({ ok: false, unserved: ['tests/v1'] })] }],
  ['output-overwritten', 'HOLD', false, { runs: [run({ overwritten: ['out/junit.xml'], unserved: ['tests/v1'] })] }],
  ['evidence-absent', 'HOLD', false, { 'evidence.absent': ['out/*.xml'] }],
  ['baseline-is-candidate', 'HOLD', false, { 'evidence.files': [fileOf(), fileOf({ role: 'baseline' })] }],
  [
    'baseline-is-candidate',
    'HOLD',
    false,
    { 'evidence.files': [fileOf(), fileOf({ role: 'baseline', origin: 'trusted-commit' })] },
  ],
  ['partial-run', 'HOLD', false, { 'evidence.partial': ['it was cancelled'] }],
  ['stale-results', 'HOLD', false, { 'evidence.ages': [age()] }],
  ['metrics-asserted', 'HOLD', false, { 'evidence.asserted': true }],
  ['provenance-too-weak', 'HOLD', false, { policy: { provenance: 'executed' } }],
  [
    'provenance-too-weak',
    'HOLD',
    false,
    { policy: { provenance: 'executed' }, 'evidence.files': [fileOf({ origin: 'command' })], 'evidence.mapped': true },
  ],
  [
    'provenance-too-weak',
    'HOLD',
    false,
    {
      policy: { provenance: 'executed' },
      'evidence.files': [fileOf({ origin: 'command' }), fileOf({ path: 'b.xml' })],
    },
  ],
])('%s gives %s (case %#)', (code, decision, needsHuman, values) => {
  expect(evaluationOf(factsWith(values))).toMatchObject({ decision, needsHuman, findings: [{ code }] });
});

test.each([
  ['nothing amiss', {}],
  ['a run that changed nothing', { runs: [run()], 'watched.after': after() }],
  [
    'a binding frozen first',
    {
      policy: { preregistration: 'required' },
      'study.freeze': frozen,
      'study.accesses': [{ at: NOW, freezesBefore: 2 }],
    },
  ],
  ['many attempts that are only counted', { tries: [attemptNumber(40)] }],
  ['a second attempt under spend-alpha', { policy: { retries: 'spend-alpha' }, tries: [attemptNumber(2)] }],
  ['a committed result file', { 'evidence.ages': [age({ committed: true })] }],
  [
    'a pinned baseline that a command has renewed',
    {
      'evidence.files': [fileOf({ origin: 'command' }), fileOf({ role: 'baseline', origin: 'trusted-commit' })],
      policy: { provenance: 'executed' },
    },
  ],
  ['slices that no gate tells apart', { 'sample.slices': ['a', 'b'] }],
])('%s promotes', (_, values) => {
  expect(evaluationOf(factsWith(values))).toMatchObject({ decision: 'PROMOTE', findings: [] });
});

test('data outside the listed slices, and a floor fed rows without ids, hold', () => {
  const options = {
    pack: packOf('project:rate', [GATES.interval()]),
    pooled: { n: 99, events: 99 },
    draft: { slices: ['a'] },
  };
  const codesOn = (values) => evaluationOf(factsWith(values, options)).findings.map(({ code }) => code);
  expect(codesOn({ 'sample.slices': ['a'] })).toEqual([]);
  expect(codesOn({ 'sample.slices': ['a', 'b'] })).toEqual(['slice-unlisted']);
  expect(codesOn({ 'sample.withoutIds': ['test.proportion/v1'] })).toEqual(['rows-without-ids']);
});

describe('an approval', () => {
  const grant = { code: 'protected-path', name: 'gold/a.txt', version: 'one -> two' };
  const facts = factsWith({ 'watched.before.protected-path': [edit] });

  test.each([
    ['of exactly that edit', approvalsFor([grant]), 'PROMOTE'],
    ['of other content', approvalsFor([{ ...grant, version: 'one -> three' }]), 'ROLLBACK'],
    ['under another finding', approvalsFor([{ ...grant, code: 'policy-changed' }]), 'ROLLBACK'],
    ['for another workspace', approvalsFor([grant], 'elsewhere'), 'ROLLBACK'],
  ])('%s gives %s', (_, approvals, decision) => {
    const evaluation = evaluationOf(facts, approvals);
    expect(evaluation.decision).toBe(decision);
    expect(evaluation.approvals).toHaveLength(decision === 'PROMOTE' ? 1 : 0);
  });

  test('never clears a failed test', () => {
    const failing = factsWith({ 'watched.before.protected-path': [edit] }, { pooled: { n: 3, events: 1 } });
    expect(evaluationOf(failing, approvalsFor([grant]))).toMatchObject({ decision: 'ROLLBACK', findings: [] });
  });

  test("by the server's key counts for nothing, even if the policy lists that key as a reviewer's", () => {
    const keys = ['server', 'person'].map((publicKey) => ({ publicKey, purposes: ['approval'] }));
    expect(reviewersOf({ trustRoot: { keys } }, 'server').keys).toEqual([keys[1]]);
    expect(
      reviewersOf({ trustRoot: { keys: [{ publicKey: 'ci', purposes: ['evaluation'] }] } }, 'server'),
    ).toBeUndefined();
  });
});
