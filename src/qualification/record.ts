import * as z from 'zod';
import { digestSchema, outcomeSchema } from '../core/schema.js';
import { digestOf } from '../integrity/digest.js';
import { formatOf } from '../integrity/signed-record.js';
import { findingSchema, type Grant } from '../verdict/finding.js';
import { contextSchema } from '../verdict/record-context.js';
import {
  qualificationOutcomesDigest,
  qualificationReportSchema,
  type RunManifest,
  runManifestSchema,
} from './gates.js';
import { releaseFactsSchema } from './release-record.js';

export const qualificationSchema = z.strictObject({
  format: z.literal(formatOf('qualification')),
  context: contextSchema,
  plan: z.strictObject({ name: z.string(), digest: digestSchema }),
  /** The folder of this run's artifacts, in the state folder of the machine that ran it. */
  artifacts: z.uuid(),
  manifest: runManifestSchema,
  report: qualificationReportSchema,
  findings: z.array(findingSchema),
  facts: releaseFactsSchema,
  decision: outcomeSchema,
});
export type Qualification = z.infer<typeof qualificationSchema>;

/** What a reviewer signs: the outcomes, with the split plan and calibration that they saw. A load result is measured anew by each run. */
export function reviewGrant(manifest: RunManifest): Grant {
  const { gateArtifacts: artifacts } = manifest;
  const version = digestOf([
    qualificationOutcomesDigest(manifest),
    artifacts?.['immutable-splits']?.digest,
    artifacts?.['calibration-qualified']?.digest,
  ]);
  return { code: 'qualification-review', name: manifest.runId, version };
}
