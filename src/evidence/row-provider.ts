import * as z from 'zod';
import { refuse } from '../core/errors.js';
import { type JsonObject, own } from '../core/json.js';
import { groupBy, sortBy } from '../core/order.js';
import { parseAs } from '../core/schema.js';
import { quote } from '../core/text.js';
import { type Observation, pooledSeries, type Series, seriesFromSlices } from '../gates/metrics.js';
import { sliceSchema } from '../packs/pack.js';
import { histogramOf } from '../stats/betting.js';
import { heldoutProvider } from './providers/heldout.js';

/** Computes metrics from the rows of record files. */
export interface RecordProvider {
  accepts(row: JsonObject): boolean;
  compute(rows: readonly JsonObject[]): { metrics: Record<string, Series>; withoutId: number };
}

const has = (row: JsonObject, ...keys: string[]) => keys.every((key) => Object.hasOwn(row, key));
const identity = z.union([z.string().min(1), z.number()]).optional();
const sliced = { slice: sliceSchema.refine((name) => name !== '__proto__'), id: identity, item: identity };
const evidenceSchema = z.object({ id: z.string().min(1), passed: z.boolean(), expiresAt: z.string().nullish() });

function parseRecords<S extends z.ZodType>(schema: S, rows: readonly JsonObject[]): z.output<S>[] {
  return rows.map((row, at) => parseAs(schema, row, 'evidence-invalid', `Record ${at + 1}`));
}

/** Drops exact copies of an identified record, so that they cannot inflate n. */
function distinct<Row extends { id?: unknown; item?: unknown; metric?: string }>(
  rows: readonly Row[],
): { rows: Row[]; withoutId: number } {
  const seen = new Map<string, string>();
  const kept = rows.filter((row) => {
    const id = row.item ?? row.id;
    if (id === undefined) return true;
    const key = `${row.metric} ${id}`;
    const content = JSON.stringify(row);
    const earlier = seen.get(key);
    if (earlier !== undefined && earlier !== content)
      refuse('evidence-ambiguous', `Two different records have the id ${quote(String(id))}.`);
    seen.set(key, content);
    return earlier === undefined;
  });
  return { rows: kept, withoutId: kept.length - seen.size };
}

function bySlice<Row extends { slice: string }>(rows: readonly Row[], observe: (rows: Row[]) => Observation): Series {
  return seriesFromSlices([...groupBy(rows, (row) => row.slice)].map(([slice, group]) => [slice, observe(group)]));
}

function proportions(names: readonly [string, ...string[]], records: readonly JsonObject[]) {
  const { rows, withoutId } = distinct(
    parseRecords(z.object({ ...sliced, metric: z.enum(names), event: z.boolean() }), records),
  );
  const series = (name: string) =>
    bySlice(
      rows.filter((row) => row.metric === name),
      (group) => ({ n: group.length, events: group.filter((row) => row.event).length }),
    );
  return { metrics: Object.fromEntries(names.map((name) => [name, series(name)])), withoutId };
}

function attestations(records: readonly JsonObject[]): Series {
  const available = sortBy(parseRecords(evidenceSchema, records), (row) => row.id);
  return pooledSeries({ n: available.length, available });
}

const isAttestation = (row: JsonObject) =>
  has(row, 'id', 'passed') && Object.keys(row).every((key) => own(evidenceSchema.shape, key));

export const RECORD_PROVIDERS: Record<string, RecordProvider> = {
  'test.proportion/v1': {
    accepts: (row) => has(row, 'slice', 'event') && (row.metric === 'false-ready' || row.metric === 'coverage'),
    compute: (records) => proportions(['false-ready', 'coverage'], records),
  },
  'decision.screening/v1': {
    accepts: (row) => has(row, 'slice', 'metric', 'event') || isAttestation(row),
    compute(records) {
      if (records.some((row) => has(row, 'metric', 'id')))
        refuse('evidence-invalid', 'A screening record has both "metric" and "id". Identify a sample with "item".');
      const { metrics, withoutId } = proportions(
        ['false-ready', 'false-support', 'coverage', 'accuracy'],
        records.filter((row) => has(row, 'metric')),
      );
      return {
        metrics: { ...metrics, calibration: attestations(records.filter((row) => !has(row, 'metric'))) },
        withoutId,
      };
    },
  },
  'test.paired/v1': {
    accepts: (row) => has(row, 'slice', 'candidate', 'baseline'),
    compute(records) {
      const { rows, withoutId } = distinct(
        parseRecords(z.object({ ...sliced, candidate: z.boolean(), baseline: z.boolean() }), records),
      );
      const contrast = bySlice(rows, (group) => {
        const cell = (candidate: boolean, baseline: boolean) =>
          group.filter((row) => row.candidate === candidate && row.baseline === baseline).length;
        return {
          n: group.length,
          paired: {
            both: cell(true, true),
            candidateOnly: cell(true, false),
            baselineOnly: cell(false, true),
            neither: cell(false, false),
          },
        };
      });
      return { metrics: { contrast }, withoutId };
    },
  },
  'test.scalar/v1': {
    accepts: (row) => has(row, 'slice', 'value'),
    compute(records) {
      const { rows, withoutId } = distinct(parseRecords(z.object({ ...sliced, value: z.number() }), records));
      const measurement = bySlice(rows, (group) => ({
        n: group.length,
        value: group.reduce((sum, row) => sum + row.value, 0) / group.length,
      }));
      const delta = bySlice(rows, (group) => ({
        n: group.length,
        histogram: histogramOf(group.map((row) => row.value)),
      }));
      return { metrics: { measurement, delta }, withoutId };
    },
  },
  'test.evidence/v1': {
    accepts: isAttestation,
    compute: (records) => ({ metrics: { attestations: attestations(records) }, withoutId: 0 }),
  },
  'heldout/v1': heldoutProvider,
};
