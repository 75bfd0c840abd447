import * as z from 'zod';
import { digestSchema, versionSchema } from '../core/schema.js';
import { digestOf } from '../integrity/digest.js';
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
});

export type Provider = z.infer<typeof providerSchema>;

// Bindings pin these digests. Changing a provider's metrics therefore needs a new provider id.
function ours(id: string, metrics: Record<string, MetricKind>, traits: Partial<Provider> = {}): Provider {
  return { id, version: '1.0.0', sourceDigest: digestOf({ id, version: '1.0.0', metrics }), metrics, ...traits };
}

/** The published digest serves as an identifier, so that existing bindings resolve. */
function published(id: string, hex: string, metrics: Record<string, MetricKind>): Provider {
  return { id, version: '1.0.0', sourceDigest: `sha256:${hex}`, metrics };
}

export const BUILT_IN_PROVIDERS: readonly Provider[] = [
  ours(
    'tests/v1',
    {
      'tests-passed': 'proportion',
      'tests-failed': 'proportion',
      'tests-flaky': 'proportion',
      'tests-skipped': 'proportion',
      'tests-missing': 'proportion',
      'tests-newly-skipped': 'proportion',
    },
    { pooledOnly: true },
  ),
  ours(
    'coverage/v1',
    { 'line-coverage': 'scalar', 'branch-coverage': 'scalar', 'changed-line-coverage': 'scalar' },
    { pooledOnly: true },
  ),
  ours(
    'findings/v1',
    { 'error-findings': 'proportion', 'warning-findings': 'proportion', 'new-suppressions': 'proportion' },
    { pooledOnly: true },
  ),
  ours(
    'evals/v1',
    {
      'pass-rate': 'proportion',
      'error-rate': 'proportion',
      'paired-pass': 'paired',
      'new-failures': 'proportion',
      'score-difference': 'differences',
      'mean-score': 'scalar',
      'p95-latency-ms': 'scalar',
      'cost-per-item-usd': 'scalar',
    },
    { unmergeable: ['p95-latency-ms'] },
  ),
  ours(
    'heldout/v1',
    {
      misclassified: 'proportion',
      reviewed: 'proportion',
      'selective-risk': 'proportion',
      brier: 'scalar',
      'log-loss': 'scalar',
      'calibration-error': 'scalar',
      'ordinal-exact': 'proportion',
      'ordinal-error': 'scalar',
      'ranking-concordance': 'scalar',
      moved: 'proportion',
      'total-variation': 'scalar',
      'population-stability': 'scalar',
    },
    { unmergeable: ['calibration-error', 'ranking-concordance', 'total-variation', 'population-stability'] },
  ),
  published('test.proportion/v1', '8e533b21822c74d7eded47528bd1c65d4ea2466e157e63fca5093ca0f412e737', {
    'false-ready': 'proportion',
    coverage: 'proportion',
  }),
  published('test.paired/v1', 'f9ec7b3f4c3bb42967e2ce6ab7d1f371c89100a5d08f573004a6fda9a3265b58', {
    contrast: 'paired',
  }),
  published('test.scalar/v1', '860560783009be16b08b079dfb3dfadd732bb4d93bf27f3b372772212bc96391', {
    measurement: 'scalar',
    delta: 'differences',
  }),
  published('test.evidence/v1', '4c8b2c0ba53d60f6a53ce97d7a3a8909a9df6295a01e0f07d51eed6a9d704271', {
    attestations: 'evidence',
  }),
  published('decision.screening/v1', '737b20f3320b50c7118c01f561cebcc67f113c8cf12f23f4776984c6a3506288', {
    'false-ready': 'proportion',
    'false-support': 'proportion',
    coverage: 'proportion',
    accuracy: 'proportion',
    calibration: 'evidence',
  }),
];
