import type { Observation } from '../../gates/metrics.js';
import type { EvidenceProvider, Tables } from '../provider.js';
import { CULPRITS_KEPT, pooledOnly } from '../provider.js';
import { TestTable } from '../tables/tests.js';

export const testTables: Tables<TestTable> = () => ({ candidate: new TestTable(), baseline: new TestTable() });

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
  id: 'tests/v1',
  sourceDigest: 'sha256:864821b3d3166b4212d1305cb822d3f597817ffb6cf7ef52f88b1a21b8aa0206',
  since: 1,
  reads: 'JUnit XML or CTRF with at least one test that ran',
  pooledOnly: true,
  resultCount: 'total',
  metrics: {
    'tests-passed': { kind: 'proportion' },
    'tests-failed': { kind: 'proportion' },
    'tests-flaky': { kind: 'proportion' },
    'tests-skipped': { kind: 'proportion' },
    'tests-missing': { kind: 'proportion', needs: 'a baseline', needsBaseline: true, loss: 'test-missing' },
    'tests-newly-skipped': { kind: 'proportion', needs: 'a baseline', loss: 'test-skipped' },
  },
  totals: (evidence) => evidence.tables(testTables).candidate.totals,
  measure(evidence, { wanted, isApproved }) {
    if (!evidence.has(this.id, 'candidate')) return undefined;
    const { candidate, baseline } = evidence.tables(testTables);
    const missing = baseline.missingFrom(candidate).filter((name) => !isApproved('test-missing', name));
    const skipped = wanted.has('tests-newly-skipped')
      ? baseline.newlySkippedIn(candidate).filter((name) => !isApproved('test-skipped', name))
      : [];
    const n = baseline.named.size;
    const compared = evidence.has(this.id, 'baseline') && {
      'tests-missing': { n, events: missing.length },
      'tests-newly-skipped': { n, events: skipped.length },
    };
    return {
      metrics: pooledOnly({ ...totalsOf(candidate), ...compared }),
      losses: { 'test-missing': missing, 'test-skipped': skipped },
      culprits: { 'tests-failed': candidate.broken().slice(0, CULPRITS_KEPT) },
    };
  },
};
