import * as z from 'zod';
import { sortedSet } from '../core/order.js';
import { countSchema, digestSchema, instantSchema, outcomeSchema } from '../core/schema.js';
import { holdoutSchema } from '../gates/holdout.js';
import { metricsSchema } from '../gates/metrics.js';
import { gateReportSchema, gateRowSchema } from '../gates/report.js';
import { upstreamSchema } from '../gates/upstream.js';
import { formatOf } from '../integrity/signed-record.js';
import { gateBindingSchema } from '../packs/binding.js';
import { projectFloorsSchema } from '../packs/floors.js';
import { gatePackSchema, metricOf } from '../packs/pack.js';
import { providerSchema } from '../packs/provider.js';
import { CONFINEMENT_LEVELS } from '../policy/grants.js';
import { INTENTS } from '../policy/intent.js';
import { findingSchema } from './finding.js';
import { contextSchema, judgedChangeSchema, usedApprovalSchema } from './record-context.js';

/** From weakest to strongest. */
export const PROVENANCES = ['asserted', 'file', 'executed'] as const;
export type Provenance = (typeof PROVENANCES)[number];

/** The format of a file of plain rows, which may feed several providers. */
export const PLAIN_ROWS = 'records';

/** The format of a result that is only a command's exit. Its path is the command's name. */
export const EXIT_FORMAT = 'exit';

const evidenceFileSchema = z.strictObject({
  path: z.string(),
  role: z.enum(['candidate', 'baseline']),
  format: z.string(),
  provider: z.string(),
  digest: digestSchema,
  counts: z.record(z.string(), z.number()),
  origin: z.enum(['workspace', 'command', 'trusted-commit', 'base-run']),
});

const inputsSchema = z.strictObject({
  format: z.literal(formatOf('evaluation')),
  context: contextSchema,
  /** Records of the first release lack it. */
  change: judgedChangeSchema.optional(),
  intent: z.enum(INTENTS).optional(),
  /** The runs of the tests on other trees, in order. */
  trials: z
    .array(z.strictObject({ name: z.string(), cached: z.boolean(), passed: countSchema, failed: countSchema }))
    .optional(),
  /** What kept those runs from harming the machine. */
  confinement: z.enum(CONFINEMENT_LEVELS).optional(),
  /** What the experiments had to leave out, and why. */
  notChecked: z.array(z.string()).optional(),
  evaluatedAt: instantSchema,
  provenance: z.enum(PROVENANCES),
  preregistered: z.boolean(),
  binding: gateBindingSchema,
  /** Every authored pack, and every bundle provider, that the binding and the floors need. */
  packs: z.array(gatePackSchema),
  providers: z.array(providerSchema),
  floors: projectFloorsSchema,
  /** Floors that their own `skipWhenOnlyChanged` excused, each with the digest of its policy entry. */
  notApplicable: z.array(z.strictObject({ id: z.string(), digest: digestSchema })),
  evidence: z.array(evidenceFileSchema),
  runs: z.array(z.strictObject({ name: z.string(), ending: z.string(), ok: z.boolean() })),
  metrics: metricsSchema,
  holdout: holdoutSchema,
  /** Records of 0.2.0 have it. Nothing reads it. */
  methodsAsWritten: z.literal(true).optional(),
  spendAlpha: z.boolean(),
  attempts: z.array(
    z.strictObject({
      gateId: z.string(),
      key: z.string(),
      attempt: countSchema,
      /** From the second result for one source, where `spendAlpha` is off. It takes the attempt's place in the level. */
      rerun: countSchema.optional(),
      levelBps: z.number(),
      sequential: z.literal(true).optional(),
    }),
  ),
  approvals: z.array(usedApprovalSchema),
  findings: z.array(findingSchema),
});

export const evaluationSchema = inputsSchema.extend({
  upstream: upstreamSchema,
  report: gateReportSchema,
  /** Rows of floor gates, as the policy wrote them, that came out worse than the binding's own. */
  floorRows: z.array(gateRowSchema),
  decision: outcomeSchema,
  needsHuman: z.boolean(),
});

export type EvidenceFile = z.infer<typeof evidenceFileSchema>;
/** All that the server observed. The rest of an evaluation follows from it. */
export type RecordedInputs = z.infer<typeof inputsSchema>;
export type Evaluation = z.infer<typeof evaluationSchema>;

export function failedGates({ report, floorRows }: Evaluation): string[] {
  return sortedSet(
    [...report.gateEvidence, ...floorRows]
      .filter(({ status, kind }) => status === 'fail' && kind !== 'upstream-ceiling')
      .map(({ gateId }) => gateId),
  );
}

/** Whether every gate on one provider's metrics passed. */
export function passesOn({ packs, report, floorRows }: Evaluation, provider: string): boolean {
  const gates = packs.flatMap(({ spec }) => spec.gates).filter((gate) => metricOf(gate)?.provider === provider);
  return [...report.gateEvidence, ...floorRows].every(
    ({ gateId, status }) => status === 'pass' || !gates.some(({ id }) => id === gateId),
  );
}

export const isWeaker = (provenance: Provenance, required: Provenance = 'file'): boolean =>
  PROVENANCES.indexOf(provenance) < PROVENANCES.indexOf(required);
