import { plural } from '../../core/text.js';
import type { Counts } from '../counts.js';
import type { EvidenceProvider, Tables } from '../provider.js';
import { pooledOnly } from '../provider.js';

export const findingTables: Tables<{ counts: Counts }> = () => ({
  candidate: { counts: {} },
  baseline: { counts: {} },
});

export const findingsProvider: EvidenceProvider = {
  id: 'findings/v1',
  sourceDigest: 'sha256:6589922ffbe639049832774770d65ba91d71aa9c1b34e792203246d0dba4bfb6',
  since: 1,
  reads: 'a SARIF report',
  pooledOnly: true,
  comparesWithBase: true,
  // A scan that found nothing is still a result.
  resultCount: 'runs',
  metrics: {
    'error-findings': { kind: 'proportion' },
    'warning-findings': { kind: 'proportion' },
    'new-suppressions': { kind: 'proportion' },
  },
  totals: (evidence) => evidence.tables(findingTables).candidate.counts,
  measure(evidence) {
    if (!evidence.has(this.id, 'candidate')) return undefined;
    const { candidate, baseline } = evidence.tables(findingTables);
    const { total = 0, runs = 0, error = 0, warning = 0, suppressed = 0 } = candidate.counts;
    const n = Math.max(total, runs);
    const uncompared = suppressed > 0 && !evidence.has(this.id, 'baseline');
    return {
      metrics: pooledOnly({
        'error-findings': { n, events: error },
        'warning-findings': { n, events: warning },
        'new-suppressions': { n, events: Math.max(0, suppressed - (baseline.counts.suppressed ?? suppressed)) },
      }),
      warnings: uncompared
        ? [`${plural(suppressed, 'result')} suppressed, with no baseline to show whether that is new.`]
        : [],
    };
  },
};
