import * as z from 'zod';
import { refuse } from '../../core/errors.js';
import { parseAs } from '../../core/schema.js';
import { quote } from '../../core/text.js';
import { sectionSchema } from '../../gates/metrics.js';
import type { EvidencePlan } from '../../policy/admission.js';
import { requireAdmitted } from '../../policy/admission.js';
import { readDocument } from '../../workspace/records.js';
import type { Workspace } from '../../workspace/workspace.js';

const assertedSchema = z.strictObject({
  providers: z.record(z.string(), sectionSchema.partial({ version: true, sourceDigest: true })),
  references: z.record(z.string(), z.unknown()).optional(),
});

export type AssertedMetrics = z.infer<typeof assertedSchema>;

export async function readAssertedMetrics(
  workspace: Workspace,
  argument: unknown,
  plan: EvidencePlan,
): Promise<AssertedMetrics> {
  const { value, where } = await readDocument(workspace, argument, 'metrics');
  const asserted = parseAs(assertedSchema, value, 'metrics-invalid', where);
  for (const id of Object.keys(asserted.providers)) {
    if (!plan.providers.includes(id)) refuse('metrics-invalid', `No gate here reads the provider ${quote(id)}.`);
    if (workspace.providers.has(id))
      refuse('metrics-invalid', `Only the output of ${id} itself is accepted. Pass its records as evidence.`);
    requireAdmitted(plan, [id], { kind: 'metrics' });
  }
  return asserted;
}
