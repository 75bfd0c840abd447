import { expect, test } from 'vitest';
import { PROVIDERS } from '../../src/evidence/providers/index.js';
import { planEvidence, requireAdmitted } from '../../src/policy/admission.js';
import { refusalOf } from '../support/engine.js';

const policy = {
  evidence: { tests: { run: ['test'], baseline: ['old.xml'] }, evals: { files: ['out/*.jsonl'] } },
};
const plan = planEvidence(policy, PROVIDERS, ['tests/v1', 'evals/v1', 'coverage/v1'], { run: ['other'] });

test.each([
  ['tests/v1', { kind: 'output', command: 'test', namedFor: [] }, true],
  ['tests/v1', { kind: 'output', command: 'other', namedFor: [] }, false],
  ['tests/v1', { kind: 'file', namedFor: [] }, false],
  ['tests/v1', { kind: 'baseline' }, false],
  ['tests/v1', { kind: 'metrics' }, false],
  ['evals/v1', { kind: 'file', namedFor: ['evals/v1'] }, true],
  ['evals/v1', { kind: 'file', namedFor: ['coverage/v1'] }, false],
  ['evals/v1', { kind: 'baseline' }, true],
  ['coverage/v1', { kind: 'file', namedFor: [] }, true],
  ['coverage/v1', { kind: 'output', command: 'other', namedFor: [] }, true],
])('%s admits %j: %s', (provider, offer, admitted) => {
  expect(refusalOf(() => requireAdmitted(plan, [provider], { path: 'a', ...offer }))).toBe(
    admitted ? undefined : 'evidence-fixed',
  );
});

test('the caller maps columns only where the policy has fixed neither them nor the rows', () => {
  const mapping = (rules) => () => planEvidence(rules, PROVIDERS, ['evals/v1'], { columns: { passed: 'ok' } });
  expect(mapping({})().mapped).toBe(true);
  expect(mapping({ evidence: { evals: { columns: { passed: 'ok' } } } })().mapped).toBe(false);
  expect(refusalOf(mapping(policy))).toBe('evidence-fixed');
});
