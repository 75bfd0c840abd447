import { hasFields, proportions, rowProvider } from '../row-provider.js';

/** One of AIWG's providers. Its published digest serves as an identifier, so that existing bindings resolve. */
export const proportionProvider = rowProvider({
  id: 'test.proportion/v1',
  sourceDigest: 'sha256:8e533b21822c74d7eded47528bd1c65d4ea2466e157e63fca5093ca0f412e737',
  since: 1,
  metrics: {
    'false-ready': { kind: 'proportion' },
    coverage: { kind: 'proportion' },
  },
  accepts: (row) => hasFields(row, 'slice', 'event') && (row.metric === 'false-ready' || row.metric === 'coverage'),
  compute: (rows) => proportions(['false-ready', 'coverage'], rows),
});
