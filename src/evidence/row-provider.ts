import * as z from 'zod';
import { refuse } from '../core/errors.js';
import { type JsonObject, own } from '../core/json.js';
import { groupBy, sortBy } from '../core/order.js';
import { parseAs } from '../core/schema.js';
import { plural, quote } from '../core/text.js';
import { type Observation, pooledSeries, type Series, seriesFromSlices } from '../gates/metrics.js';
import { sliceSchema } from '../packs/pack.js';
import type { BuiltInProvider } from '../packs/provider.js';
import type { EvidenceProvider } from './provider.js';

interface RowProvider extends BuiltInProvider {
  accepts(row: JsonObject): boolean;
  compute(rows: readonly JsonObject[]): { metrics: Record<string, Series>; withoutId: number };
}

/** A provider whose metrics come from the candidate's plain rows alone. */
export function rowProvider({ compute, ...provider }: RowProvider): EvidenceProvider {
  return {
    ...provider,
    resultCount: 'records',
    measure(evidence) {
      const rows = evidence.rowsFor(provider.id);
      if (!rows) return undefined;
      const { metrics, withoutId } = compute(rows);
      const warning = `${plural(withoutId, 'record')} of ${provider.id} have no "item" id, so copies cannot be detected and no statistical floor is met.`;
      return { metrics, lacksIds: withoutId > 0, warnings: withoutId > 0 ? [warning] : [] };
    },
  };
}

export const hasFields = (row: JsonObject, ...keys: string[]) => keys.every((key) => Object.hasOwn(row, key));
const identity = z.union([z.string().min(1), z.number()]).optional();
export const slicedFields = { slice: sliceSchema.refine((name) => name !== '__proto__'), id: identity, item: identity };
const evidenceSchema = z.object({ id: z.string().min(1), passed: z.boolean(), expiresAt: z.string().nullish() });

export function parseRows<S extends z.ZodType>(schema: S, rows: readonly JsonObject[]): z.output<S>[] {
  return rows.map((row, at) => parseAs(schema, row, 'evidence-invalid', `Record ${at + 1}`));
}

/** Drops exact copies of an identified row, so that they cannot inflate n. */
export function distinctRows<Row extends { id?: unknown; item?: unknown; metric?: string }>(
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

export function seriesBySlice<Row extends { slice: string }>(
  rows: readonly Row[],
  observe: (rows: Row[]) => Observation,
): Series {
  return seriesFromSlices([...groupBy(rows, (row) => row.slice)].map(([slice, group]) => [slice, observe(group)]));
}

export function proportions(names: readonly [string, ...string[]], given: readonly JsonObject[]) {
  const { rows, withoutId } = distinctRows(
    parseRows(z.object({ ...slicedFields, metric: z.enum(names), event: z.boolean() }), given),
  );
  const series = (name: string) =>
    seriesBySlice(
      rows.filter((row) => row.metric === name),
      (group) => ({ n: group.length, events: group.filter((row) => row.event).length }),
    );
  return { metrics: Object.fromEntries(names.map((name) => [name, series(name)])), withoutId };
}

export function attestations(given: readonly JsonObject[]): Series {
  const available = sortBy(parseRows(evidenceSchema, given), (row) => row.id);
  return pooledSeries({ n: available.length, available });
}

export const isAttestation = (row: JsonObject) =>
  hasFields(row, 'id', 'passed') && Object.keys(row).every((key) => own(evidenceSchema.shape, key));
