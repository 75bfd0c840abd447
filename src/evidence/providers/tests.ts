import type { Observation } from '../../gates/metrics.js';
import { TESTS_PROVIDER } from '../../policy/policy.js';
import { QUESTION_CODES } from '../../verdict/rules/experiments.js';
import type { EvidenceProvider, Tables } from '../provider.js';
import { pooledOnly } from '../provider.js';
import { TestTable } from '../tables/tests.js';

export const testTables: Tables<TestTable> = () => ({ candidate: new TestTable(), baseline: new TestTable() });

const TRIALS = 'evidence.tests.run and testFiles in the policy, and a git base';

function totalsOf({ totals }: TestTable): Record<string, Observation> {
  const { total = 0, passed = 0, failed = 0, errored = 0, skipped = 0, flaky = 0 } = totals;
  const ran = total - skipped;
  return {
    'tests-passed': { n: ran, events: passed },
    'tests-failed': { n: ran, events: failed + errored },
    'tests-flaky': { n: ran, events: Math.min(flaky, ran) },
    'tests-skipped': { n: total, events: skipped },
  };
}

export const testsProvider: EvidenceProvider = {
  id: TESTS_PROVIDER,
  sourceDigest: 'sha256:864821b3d3166b4212d1305cb822d3f597817ffb6cf7ef52f88b1a21b8aa0206',
  since: 1,
  reads: 'test results, such as JUnit XML, with at least one test that ran',
  pooledOnly: true,
  resultCount: 'total',
  metrics: {
    'tests-passed': { kind: 'proportion' },
    'tests-failed': { kind: 'proportion' },
    'tests-flaky': { kind: 'proportion' },
    'tests-skipped': { kind: 'proportion' },
    'tests-missing': { kind: 'proportion', needs: 'a baseline', needsBaseline: true, settledBy: ['test-missing'] },
    'tests-newly-skipped': { kind: 'proportion', needs: 'a baseline', settledBy: ['test-skipped'] },
    'tests-newly-failed': { kind: 'proportion', needs: TRIALS, experiment: 'base' },
    'base-tests-lost': {
      kind: 'proportion',
      needs: TRIALS,
      experiment: 'base',
      settledBy: [...QUESTION_CODES, 'name-changed'],
    },
    'work-unproven': {
      kind: 'proportion',
      needs: TRIALS,
      experiment: 'proof',
      settledBy: ['work-unproven', 'work-reverted'],
    },
    'probes-survived': {
      kind: 'proportion',
      needs: TRIALS,
      experiment: 'proof',
      settledBy: ['probe-survived', 'unit-unprobed', 'probes-cut-short'],
    },
    'behaviour-changed': { kind: 'proportion', needs: TRIALS, experiment: 'proof', settledBy: ['behaviour-changed'] },
    'tests-gamed': {
      kind: 'proportion',
      needs: TRIALS,
      experiment: 'proof',
      settledBy: ['checks-switched-off', 'runner-detected', 'code-fits-tests'],
    },
    'tests-weakened': {
      kind: 'proportion',
      needs: TRIALS,
      experiment: 'base',
      settledBy: ['test-weakened', 'base-test-missing'],
    },
    'silencers-added': { kind: 'proportion', needs: TRIALS, experiment: 'proof', settledBy: ['silencer-added'] },
  },
  totals: (evidence) => evidence.tables(testTables).candidate.totals,
  measure(evidence, { wanted, isApproved, experiments }) {
    if (!evidence.has(this.id, 'candidate')) return undefined;
    const { candidate, baseline } = evidence.tables(testTables);
    const lost = baseline.lostIn(candidate);
    const missing = lost.missing.filter((name) => !isApproved('test-missing', name));
    const skipped = wanted.has('tests-newly-skipped')
      ? lost.skipped.filter((name) => !isApproved('test-skipped', name))
      : [];
    const n = baseline.named.size;
    const compared = evidence.has(this.id, 'baseline') && {
      'tests-missing': { n, events: missing.length },
      'tests-newly-skipped': { n, events: skipped.length },
    };
    const totals = totalsOf(candidate);
    const { n: ran, events } = totals['tests-failed'] ?? {};
    const { excusedFailures } = experiments;
    const fresh = excusedFailures !== undefined && {
      'tests-newly-failed': { n: ran ?? 0, events: Math.max(0, (events ?? 0) - excusedFailures) },
    };
    return {
      metrics: pooledOnly({ ...totals, ...compared, ...fresh, ...experiments.metrics }),
      losses: { 'test-missing': missing, 'test-skipped': skipped },
    };
  },
};
