import * as z from 'zod';
import { countSchema, pinSchema, uniqueList, versionSchema } from '../core/schema.js';
import { HIGHEST_LEVEL, LOWEST_LEVEL } from '../stats/interval.js';
import { predicateSchema } from './predicate.js';

export const API_VERSION = 'gates.aiwg.io/v1alpha1';

const packIdSchema = z
  .string()
  .max(200)
  .regex(
    /^(project:([a-z0-9][a-z0-9._-]*\/)?|(core|aiwg|framework|addon|extension):[a-z0-9][a-z0-9._-]*\/)[a-z0-9][a-z0-9._-]*$/,
    'expected project:<name> or <namespace>:<bundle>/<name>, in lower case',
  );
export const sliceSchema = z.string().min(1).max(512);
export const metadataSchema = z.strictObject({
  id: z.string().min(1).max(200),
  version: versionSchema,
  description: z.string().max(65_536),
});
export const metricKindSchema = z.enum(['proportion', 'paired', 'scalar', 'differences', 'evidence']);

const parameterName = z
  .string()
  .max(100)
  .regex(/^[A-Za-z]\w*$/, 'expected a letter, then letters, digits or _');
const orParameter = (literal: z.ZodNumber) => z.union([literal, z.strictObject({ param: parameterName })]);
const direction = z.enum(['lower-is-stricter', 'higher-is-stricter']);
const bound = z.enum(['lower', 'upper']);
const level = z.int().min(LOWEST_LEVEL).max(HIGHEST_LEVEL);
const slices = uniqueList(sliceSchema);

/** The values that each parameter type admits. */
export const PARAMETER_TYPES = { bps: z.number().min(0).max(10_000), count: countSchema, level, value: z.number() };
export const marginSchema = z.int().min(-10_000).max(10_000);

const parameterSchema = z.strictObject({
  type: z.enum(['bps', 'count', 'level', 'value']),
  direction,
  default: z.number().optional(),
  description: z.string().optional(),
});

const scopeSchema = z.discriminatedUnion('mode', [
  z.strictObject({ mode: z.literal('all') }),
  z.strictObject({ mode: z.literal('each'), except: slices.optional() }),
  z.strictObject({ mode: z.enum(['listed', 'pooled']), slices: slices.min(1) }),
]);

const threshold = z
  .strictObject({ op: z.enum(['lte', 'gte']), value: z.number().optional(), param: parameterName.optional() })
  .refine(({ value, param }) => (value === undefined) !== (param === undefined), 'give "value" or "param", not both');

const metric = z.strictObject({ provider: z.string().min(1), name: z.string().min(1) });

const common = {
  id: z
    .string()
    .max(100)
    .regex(/^[a-z0-9][a-z0-9-]*$/, 'expected lower-case letters, digits and -'),
  description: z.string().optional(),
  scope: scopeSchema,
  direction,
  onFail: z.enum(['HOLD', 'ROLLBACK']),
  onInsufficient: z.literal('HOLD').optional(),
  floor: z.boolean().optional(),
};
const measured = { ...common, metric, minimumN: orParameter(countSchema).optional() };
const statistical = { ...measured, onRefuted: z.literal('ROLLBACK').optional() };
const statistic = { levelBps: orParameter(level), vs: z.string().optional() };

const gateSchema = z.discriminatedUnion('kind', [
  z.strictObject({
    kind: z.literal('interval-bound'),
    ...statistical,
    threshold,
    statistic: z.strictObject({
      kind: z.literal('interval-bound'),
      ...statistic,
      method: z.enum(['wilson', 'clopper-pearson']).optional(),
      bound,
    }),
  }),
  z.strictObject({
    kind: z.literal('paired-difference'),
    ...statistical,
    statistic: z.strictObject({
      kind: z.literal('paired-difference'),
      ...statistic,
      method: z.enum(['newcombe', 'newcombe-10', 'tango']).optional(),
      mode: z.enum(['non-inferiority', 'superiority', 'not-shown-worse']).optional(),
      bound: z.literal('lower').optional(),
      marginBps: orParameter(marginSchema).optional(),
    }),
  }),
  z.strictObject({
    kind: z.literal('bootstrap-bound'),
    ...statistical,
    threshold,
    statistic: z.strictObject({
      kind: z.literal('bootstrap-bound'),
      ...statistic,
      method: z.enum(['bootstrap', 'betting', 'gaffke']).optional(),
      bound,
      seed: z.uint32().optional(),
      resamples: z.int().min(1).max(1_000_000).optional(),
      bounds: z.tuple([z.number().min(-1), z.number().max(1)]).optional(),
    }),
  }),
  z.strictObject({ kind: z.literal('count-max'), ...measured, threshold }),
  z.strictObject({ kind: z.literal('count-min'), ...measured, threshold }),
  z.strictObject({ kind: z.literal('value-threshold'), ...measured, threshold }),
  z.strictObject({ kind: z.literal('minimum-n'), ...measured }),
  z.strictObject({
    kind: z.literal('evidence'),
    ...measured,
    evidence: z.strictObject({ required: uniqueList(z.string().min(1)).min(1) }),
  }),
  z.strictObject({ kind: z.literal('predicate'), ...common, metric: metric.optional(), predicate: predicateSchema }),
  z.strictObject({ kind: z.literal('upstream-ceiling'), ...common }),
]);

export const gatePackSchema = z.strictObject({
  apiVersion: z.literal(API_VERSION),
  kind: z.literal('GatePack'),
  metadata: metadataSchema.extend({ id: packIdSchema }),
  spec: z.strictObject({
    extends: pinSchema.optional(),
    parameters: z.record(parameterName, parameterSchema).optional(),
    metrics: z.record(
      z.string(),
      z.strictObject({ provider: z.string(), kind: metricKindSchema, description: z.string().optional() }),
    ),
    gates: z.array(gateSchema).min(1).max(1_000),
    combine: z.strictObject({ rule: z.literal('max-severity') }).optional(),
  }),
});

export type GatePack = z.infer<typeof gatePackSchema>;
export type Gate = z.infer<typeof gateSchema>;
export type GateOf<Kind extends Gate['kind']> = Extract<Gate, { kind: Kind }>;
export type StatisticalGate = GateOf<'interval-bound' | 'paired-difference' | 'bootstrap-bound'>;
export type Scope = Gate['scope'];
export type Direction = Gate['direction'];
export type Parameter = z.infer<typeof parameterSchema>;
export type MetricKind = z.infer<typeof metricKindSchema>;

export const isStatistical = (gate: Gate): gate is StatisticalGate => 'statistic' in gate;
export const metricOf = (gate: Gate) => ('metric' in gate ? gate.metric : undefined);
export const slicesNamedBy = (scope: Scope): string[] => ('slices' in scope ? scope.slices : []);

export const PACK_FOLDER = 'gate-packs';

export const PACK_SUFFIX = /\.gatepack\.(ya?ml|json)$/;

export const looksForHarm = (gate: Gate): boolean =>
  gate.kind === 'paired-difference' && gate.statistic.mode === 'not-shown-worse';
