import * as z from 'zod';
import { mapValues, own } from '../core/json.js';
import { digestSchema, versionSchema } from '../core/schema.js';
import { type MetricKind, metricKindSchema } from './pack.js';

export const providerSchema = z.strictObject({
  id: z.string().min(1),
  version: versionSchema,
  sourceDigest: digestSchema,
  metrics: z.record(z.string(), metricKindSchema),
  /** Set for a provider whose code comes from a bundle. */
  codeDigest: digestSchema.optional(),
  /** The provider has no slices. */
  pooledOnly: z.boolean().optional(),
  /** Scalars that are not means, so that the values of slices cannot be merged. */
  unmergeable: z.array(z.string()).optional(),
  /** A floor's name picks which of its values a metric is of. */
  takesNames: z.boolean().optional(),
});

export type Provider = z.infer<typeof providerSchema>;

/** What the layers above need to know of one metric. None of it enters a record, so it may be reworded. */
export interface MetricTraits {
  kind: MetricKind;
  /** What it needs besides the provider's results, as advice words it. */
  needs?: string;
  inBps?: true;
  /** Its values are shares of a whole, though its kind does not say so. */
  isRate?: true;
  /** It is the mean of rows that a reader may take to be judged one by one. */
  averagesRows?: true;
  /** A scalar that is not a mean, so that the values of slices cannot be merged. */
  unmergeable?: true;
  /** It means nothing without a baseline, so a floor on it should have a pinned one. */
  needsBaseline?: true;
  /** It is measured on the lines that differ from the base. */
  readsDiff?: true;
  /** It is measured by running the tests on other trees: the base's, or those that show what new work proves. */
  experiment?: 'base' | 'proof';
  /** The findings that name the things which it counts, and under which a person can approve them. */
  settledBy?: readonly string[];
}

/** A provider that ships with Gatewright. */
export interface BuiltInProvider {
  id: string;
  /** A literal that bindings pin. It never changes: a metric can be added under it, and another question gets a new name. */
  sourceDigest: string;
  /** The release that first shipped it. */
  since: number;
  /** The files that it reads, as advice words them. */
  reads?: string;
  pooledOnly?: true;
  /** With no pinned baseline, what the test commands write on the base is its baseline. */
  comparesWithBase?: true;
  /** `columns` say how its rows are read. */
  readsColumns?: true;
  takesNames?: true;
  metrics: Readonly<Record<string, MetricTraits>>;
}

export type BuiltIns = readonly BuiltInProvider[];

export function descriptorOf({ id, sourceDigest, metrics, pooledOnly, takesNames }: BuiltInProvider): Provider {
  const unmergeable = Object.keys(metrics).filter((name) => metrics[name]?.unmergeable);
  return {
    id,
    version: '1.0.0',
    sourceDigest,
    metrics: mapValues(metrics, ({ kind }) => kind),
    ...(pooledOnly && { pooledOnly }),
    ...(takesNames && { takesNames }),
    ...(unmergeable.length > 0 && { unmergeable }),
  };
}

/** Undefined for a metric of a bundle's provider. */
export function traitsOf(builtIns: BuiltIns, metric: { provider: string; name: string }): MetricTraits | undefined {
  return own(builtIns.find(({ id }) => id === metric.provider)?.metrics, splitMetric(metric.name).metric);
}

/** Whether any of these metrics, given by provider, has a trait. */
export function anyHas(
  builtIns: BuiltIns,
  provider: string,
  names: Iterable<string>,
  trait: keyof MetricTraits,
): boolean {
  return [...names].some((name) => traitsOf(builtIns, { provider, name })?.[trait] !== undefined);
}

/** A metric of a named floor is written `metric@name`. */
export function splitMetric(full: string): { metric: string; name: string | undefined } {
  const [, metric = full, name] = /^([^@]+)@([\w-]+)$/.exec(full) ?? [];
  return { metric, name };
}
