import * as z from 'zod';
import { type Outcome, worst } from '../core/outcome.js';
import { countSchema, digestSchema, outcomeSchema } from '../core/schema.js';
import { envelopeSchema } from '../integrity/envelope.js';
import { formatOf } from '../integrity/signed-record.js';
import { findingSchema } from '../verdict/finding.js';
import { contextSchema, usedApprovalSchema } from '../verdict/record-context.js';

export const releaseSchema = z.strictObject({
  format: z.literal(formatOf('release')),
  context: contextSchema,
  createdAt: z.string(),
  /** For a person who reads the summary. Records of the first release lack these three. */
  project: z.string().optional(),
  title: z.string().optional(),
  approved: z.array(usedApprovalSchema.extend({ by: z.string().optional(), what: z.array(z.string()) })).optional(),
  /** What was merged since the release before: the verdicts that cover it, and the commit that the rest was compared with. */
  since: z
    .strictObject({
      commit: z.string(),
      name: z.string(),
      commits: countSchema,
      unjudged: countSchema,
      reports: z.array(digestSchema),
      comparedWith: z.string().optional(),
    })
    .optional(),
  decision: outcomeSchema,
  blockers: z.array(findingSchema),
  components: z.array(z.strictObject({ kind: z.string(), digest: digestSchema, decision: outcomeSchema })),
  /** The components themselves, so that the release verifies with an empty store. */
  envelopes: z.array(envelopeSchema),
  approvals: z.array(usedApprovalSchema),
  qualificationRelease: z.looseObject({}).optional(),
});
export type Release = z.infer<typeof releaseSchema>;

/** The worst of every component and blocker. A release never upgrades one. */
export function releaseDecision({ components, blockers }: Pick<Release, 'components' | 'blockers'>): Outcome {
  return worst([...components.map(({ decision }) => decision), ...blockers.map(({ outcome }) => outcome)]);
}
