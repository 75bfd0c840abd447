import { plural } from '../../core/text.js';
import type { EvidenceProvider, Tables } from '../provider.js';
import { CULPRITS_KEPT, pooledOnly } from '../provider.js';
import { FindingTable } from '../tables/findings.js';

export const findingTables: Tables<FindingTable> = () => ({
  candidate: new FindingTable(),
  baseline: new FindingTable(),
});

export const findingsProvider: EvidenceProvider = {
  id: 'findings/v1',
  sourceDigest: 'sha256:6589922ffbe639049832774770d65ba91d71aa9c1b34e792203246d0dba4bfb6',
  since: 1,
  reads: 'a SARIF or Checkstyle report',
  pooledOnly: true,
  comparesWithBase: true,
  // A scan that found nothing is still a result.
  resultCount: 'runs',
  metrics: {
    'error-findings': { kind: 'proportion' },
    'warning-findings': { kind: 'proportion' },
    'new-suppressions': {
      kind: 'proportion',
      needs: 'its suppressions, which only SARIF lists, to compare with a baseline',
    },
  },
  totals: (evidence) => evidence.tables(findingTables).candidate.counts,
  measure(evidence) {
    if (!evidence.has(this.id, 'candidate')) return undefined;
    const { candidate, baseline } = evidence.tables(findingTables);
    const { total = 0, runs = 0, error = 0, warning = 0, suppressed = 0 } = candidate.counts;
    const n = Math.max(total, runs);
    const baselines = evidence.files.filter(({ role, provider }) => role === 'baseline' && provider === this.id);
    const added = baselines.length > 0 ? candidate.newSince(baseline) : [];
    // Naming a baseline asks for a comparison. The base's own run is only there.
    const isUnknown =
      candidate.hidesSuppressions && added.length === 0 && baselines.some(({ origin }) => origin !== 'base-run');
    return {
      metrics: pooledOnly({
        'error-findings': { n, events: error },
        'warning-findings': { n, events: warning },
        ...(!isUnknown && { 'new-suppressions': { n, events: added.length } }),
      }),
      culprits: {
        'error-findings': candidate.examples.error,
        'warning-findings': candidate.examples.warning,
        'new-suppressions': added.slice(0, CULPRITS_KEPT).map(({ rule, place }) => ({ name: rule, place })),
      },
      warnings: [
        ...(suppressed > 0 && baselines.length === 0
          ? [`${plural(suppressed, 'result')} suppressed, with no baseline to show whether that is new.`]
          : []),
        ...(candidate.hidesSuppressions
          ? ['A Checkstyle report does not list what was suppressed, so whether there are new suppressions is unknown.']
          : []),
      ],
    };
  },
};
