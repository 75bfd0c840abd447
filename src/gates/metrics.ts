import * as z from 'zod';
import { own } from '../core/json.js';
import { digestSchema } from '../core/schema.js';
import { type Histogram, histogramOf, sizeOf } from '../stats/betting.js';
import { type PairedCounts, pairsIn } from '../stats/paired.js';

const measurementSchema = z.strictObject({
  n: z.number().nullish(),
  events: z.number().nullish(),
  value: z.number().nullish(),
  paired: z
    .strictObject({ both: z.number(), candidateOnly: z.number(), baselineOnly: z.number(), neither: z.number() })
    .nullish(),
  differences: z.array(z.number()).nullish(),
  /** `differences` as `[value, count]` pairs, which say nothing of any one item. */
  histogram: z.array(z.tuple([z.number(), z.int().min(1)])).nullish(),
  /** Where the unit is a mean of repeats or a cluster: each unit's rate, or its difference of rates, as a histogram. */
  rates: z.array(z.tuple([z.number(), z.int().min(1)])).nullish(),
  available: z
    .array(z.strictObject({ id: z.string(), passed: z.boolean(), expiresAt: z.string().nullish() }))
    .nullish(),
});

const observationSchema = measurementSchema.extend({
  /** The same measurement if every errored or missing item had passed. Only this can show that a change is bad. */
  favourable: measurementSchema.optional(),
  /** Its clusters are in other slices too, so it cannot be merged with them. */
  sharesUnits: z.literal(true).optional(),
  /** For a named number: its unit and, where it is compared with a baseline, both values. */
  unit: z.string().optional(),
  compared: z.strictObject({ now: z.number(), before: z.number() }).optional(),
});

const seriesSchema = z.strictObject({
  bySlice: z.record(z.string(), observationSchema),
  pooled: observationSchema.nullable(),
});
export const sectionMetricsSchema = z.record(z.string(), seriesSchema);

export const sectionSchema = z.strictObject({
  version: z.string(),
  sourceDigest: digestSchema,
  codeDigest: digestSchema.optional(),
  recordsDigest: digestSchema.optional(),
  metrics: sectionMetricsSchema,
});

export const metricsSchema = z.strictObject({
  providers: z.record(z.string(), sectionSchema),
  references: z.record(z.string(), z.unknown()).optional(),
});

export type Measurement = z.infer<typeof measurementSchema>;
export type Observation = z.infer<typeof observationSchema>;
export type Series = z.infer<typeof seriesSchema>;
export type Section = z.infer<typeof sectionSchema>;
export type Metrics = z.infer<typeof metricsSchema>;

export const isCount = (value: number | null | undefined): value is number =>
  typeof value === 'number' && Number.isSafeInteger(value) && value >= 0;

export function seriesOf(metrics: Metrics, metric: { provider: string; name: string }): Series | undefined {
  return own(own(metrics.providers, metric.provider)?.metrics, metric.name);
}

export function histogramIn({ histogram, differences }: Measurement): Histogram | undefined {
  return histogram ?? (differences ? histogramOf(differences) : undefined);
}

function isConsistent({ n, events, paired, differences, histogram, rates, available }: Measurement): boolean {
  if (available && n == null) return true;
  if (!isCount(n) || (events != null && !(isCount(events) && events <= n))) return false;
  if (paired && !(Object.values(paired).every(isCount) && pairsIn(paired) === n)) return false;
  return (!differences || differences.length === n) && [histogram, rates].every((one) => !one || sizeOf(one) === n);
}

function mergeMeasurements(parts: readonly Measurement[]): Measurement {
  const sum = (pick: (part: Measurement) => number | null | undefined) =>
    parts.reduce((total, part) => total + (pick(part) ?? 0), 0);
  const all = (key: keyof Measurement) => parts.every((part) => part[key] != null);
  const cell = (name: keyof PairedCounts) => sum((part) => part.paired?.[name]);
  const n = sum((part) => part.n);
  const merged: Measurement = all('n') ? { n } : {};
  if (all('events')) merged.events = sum((part) => part.events);
  if (all('value') && n > 0) merged.value = sum((part) => (part.value ?? 0) * (part.n ?? 0)) / n;
  if (all('paired'))
    merged.paired = {
      both: cell('both'),
      candidateOnly: cell('candidateOnly'),
      baselineOnly: cell('baselineOnly'),
      neither: cell('neither'),
    };
  if (all('differences')) merged.differences = parts.flatMap((part) => part.differences ?? []);
  if (all('available')) merged.available = parts.flatMap((part) => part.available ?? []);
  for (const key of (['histogram', 'rates'] as const).filter(all)) {
    const counts = new Map<number, number>();
    for (const [value, count] of parts.flatMap((part) => part[key] ?? []))
      counts.set(value, (counts.get(value) ?? 0) + count);
    merged[key] = [...counts].sort(([a], [b]) => a - b);
  }
  return merged;
}

/** One observation for several slices. Undefined if any is absent or disagrees with itself. */
export function mergeObservations(parts: readonly (Observation | undefined)[]): Observation | undefined {
  const present = parts.filter((part) => part !== undefined).filter(isConsistent);
  if (present.length === 0 || present.length < parts.length) return undefined;
  if (present.length > 1 && present.some(({ sharesUnits }) => sharesUnits)) return undefined;
  const merged = mergeMeasurements(present);
  if (!present.some((part) => part.favourable)) return merged;
  return { ...merged, favourable: mergeMeasurements(present.map((part) => part.favourable ?? part)) };
}

export function seriesFromSlices(bySlice: Iterable<readonly [string, Observation]>): Series {
  const entries = [...bySlice];
  return {
    bySlice: Object.fromEntries(entries),
    pooled: mergeObservations(entries.map(([, observation]) => observation)) ?? null,
  };
}

export const pooledSeries = (pooled: Observation | null): Series => ({ bySlice: {}, pooled });
