import { expect, test } from 'vitest';
import { releaseBlockers } from '../../src/verdict/rules/release.js';
import { approvalsFor, evaluationOf, factsOf, UNGUARDED } from '../support/facts.js';
import { digest } from '../support/packs.js';

const lacking = (aspect, code) => ({ shortfalls: [{ aspect, code, message: 'It falls short.' }] });
const passed = {
  kind: 'evaluation',
  digest: digest('passed'),
  decision: 'PROMOTE',
  shortfalls: [],
  evaluation: evaluationOf(),
};
const failed = {
  ...passed,
  digest: digest('failed'),
  decision: 'ROLLBACK',
  evaluation: evaluationOf(factsOf(undefined, { pooled: { n: 3, events: 1 } })),
};
const audit = {
  kind: 'audit',
  digest: digest('audit'),
  decision: 'PROMOTE',
  shortfalls: [],
  exitCode: 0,
  fromBase: true,
  verifiers: [],
};
const TERMS = {
  featureId: 'refunds',
  sourceState: digest('source'),
  reports: [],
  gates: [],
  approvals: [],
  loosened: [],
};
const pack = {
  kind: 'execution-package',
  digest: digest('package'),
  decision: 'PROMOTE',
  stale: false,
  pending: [],
  terms: TERMS,
};
const qualification = { kind: 'qualification', digest: digest('run'), decision: 'PROMOTE', shortfalls: [], causes: [] };
const failure = { report: failed.digest, gates: ['no-failures'], settledBy: {} };
const renaming = { code: 'test-missing', name: 'old', version: 'baseline' };

test.each([
  [{ parts: [passed, audit, pack, qualification] }, []],
  [{ parts: [] }, ['HOLD floors-not-covered']],
  [{ parts: [passed, failed], failures: [failure] }, ['ROLLBACK evaluation-not-promoted']],
  [
    { parts: [{ ...passed, ...lacking('source', 'source-differs') }] },
    ['HOLD other-source', 'HOLD floors-not-covered'],
  ],
  [{ parts: [{ ...passed, ...lacking('rules', 'policy-differs') }] }, ['HOLD floors-not-covered']],
  [{ parts: [passed, { ...passed, ...lacking('floors', 'floors-not-met') }] }, []],
  [{ parts: [passed, { ...passed, ...lacking('rules', 'policy-differs') }] }, ['HOLD policy-differs']],
  [{ parts: [passed, { ...audit, ...lacking('rules', 'base-untrusted') }] }, ['HOLD base-untrusted']],
  [{ parts: [passed, { ...audit, fromBase: false }] }, ['HOLD audit-not-from-base']],
  [{ parts: [passed, { ...audit, decision: 'HOLD', exitCode: 10 }] }, ['HOLD audit-rejected']],
  [{ parts: [passed, { ...pack, stale: true }] }, ['HOLD other-source']],
  [{ parts: [passed, { ...pack, pending: ['T1'] }] }, ['HOLD tasks-pending']],
  [{ parts: [passed, { ...qualification, ...lacking('floors', 'artifact-altered') }] }, ['HOLD artifact-altered']],
  [{ parts: [passed, { ...qualification, decision: 'ROLLBACK' }] }, ['ROLLBACK qualification-not-promoted']],
  [{ parts: [passed, { kind: 'unverified', name: 'audit', code: 'key-unknown', reason: '' }] }, ['HOLD not-verified']],
  [{ drift: ['grade.py'] }, ['HOLD base-outdated']],
  [{ dirty: true }, ['HOLD dirty-tree']],
  [{ guarded: { ...UNGUARDED, 'protected-path': [{ path: 'gold', before: 'a' }] } }, ['ROLLBACK protected-path']],
  [{ failures: [failure] }, ['HOLD failure-left-out']],
  [{ failures: [{ ...failure, gates: ['another-gate'] }] }, []],
  [{ failures: [{ ...failure, settledBy: { 'no-failures': [renaming] } }] }, []],
  [
    { failures: [{ ...failure, settledBy: { 'no-failures': [renaming, { ...renaming, name: 'other' }] } }] },
    ['HOLD failure-left-out'],
  ],
])('release %# is blocked as it should be', (facts, expected) => {
  const blockers = releaseBlockers(
    {
      parts: [passed],
      checkout: factsOf().checkout,
      drift: [],
      dirty: false,
      guarded: UNGUARDED,
      failures: [],
      ...facts,
    },
    approvalsFor([renaming]),
  );
  expect(blockers.map(({ outcome, code }) => `${outcome} ${code}`)).toEqual(expected);
});
