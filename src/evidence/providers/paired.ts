import * as z from 'zod';
import { distinctRows, hasFields, parseRows, rowProvider, seriesBySlice, slicedFields } from '../row-provider.js';

/** One of AIWG's providers. Its published digest serves as an identifier, so that existing bindings resolve. */
export const pairedProvider = rowProvider({
  id: 'test.paired/v1',
  sourceDigest: 'sha256:f9ec7b3f4c3bb42967e2ce6ab7d1f371c89100a5d08f573004a6fda9a3265b58',
  since: 1,
  metrics: {
    contrast: { kind: 'paired' },
  },
  accepts: (row) => hasFields(row, 'slice', 'candidate', 'baseline'),
  compute(given) {
    const schema = z.object({ ...slicedFields, candidate: z.boolean(), baseline: z.boolean() });
    const { rows, withoutId } = distinctRows(parseRows(schema, given));
    const contrast = seriesBySlice(rows, (group) => {
      const cell = (candidate: boolean, baseline: boolean) =>
        group.filter((row) => row.candidate === candidate && row.baseline === baseline).length;
      const paired = {
        both: cell(true, true),
        candidateOnly: cell(true, false),
        baselineOnly: cell(false, true),
        neither: cell(false, false),
      };
      return { n: group.length, paired };
    });
    return { metrics: { contrast }, withoutId };
  },
});
