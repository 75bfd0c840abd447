import * as z from 'zod';
import { histogramOf } from '../../stats/betting.js';
import { distinctRows, hasFields, parseRows, rowProvider, seriesBySlice, slicedFields } from '../row-provider.js';

/** One of AIWG's providers. Its published digest serves as an identifier, so that existing bindings resolve. */
export const scalarProvider = rowProvider({
  id: 'test.scalar/v1',
  sourceDigest: 'sha256:860560783009be16b08b079dfb3dfadd732bb4d93bf27f3b372772212bc96391',
  since: 1,
  metrics: {
    measurement: { kind: 'scalar', averagesRows: true },
    delta: { kind: 'differences' },
  },
  accepts: (row) => hasFields(row, 'slice', 'value'),
  compute(given) {
    const { rows, withoutId } = distinctRows(parseRows(z.object({ ...slicedFields, value: z.number() }), given));
    const measurement = seriesBySlice(rows, (group) => ({
      n: group.length,
      value: group.reduce((sum, row) => sum + row.value, 0) / group.length,
    }));
    const delta = seriesBySlice(rows, (group) => ({
      n: group.length,
      histogram: histogramOf(group.map((row) => row.value)),
    }));
    return { metrics: { measurement, delta }, withoutId };
  },
});
