import * as z from 'zod';
import { refuse } from '../core/errors.js';
import { walkJson } from '../core/json.js';
import { parseAs } from '../core/schema.js';
import { label } from '../core/text.js';
import { canonicalJson, digestOf, hexOf, sameJson } from '../integrity/digest.js';
import { checkSignature, type Envelope, type Statement } from '../integrity/envelope.js';
import { requireSubject } from '../integrity/signed-record.js';
import type { TrustRoot } from '../integrity/trust-root.js';
import { bindingsSchema } from './bindings.js';
import { completionSchema, contractFields, id, ids, requirementFields, taskFields, text } from './fields.js';
import { pendingTaskSchema, requireDistinct } from './graph.js';
import { requireNoPrivateKeys } from './private-material.js';

// Versions 1 and 2 of Verchestra's packages, which are verified under their own rules.

const PURPOSE = 'execution-package';
const LOCAL_PREFIX = /^([A-Za-z]:[\\/]|[\\/]{2}|file:|\/(home|Users|private|tmp|var)\/)/;

const payloadSchema = z.strictObject({
  ...contractFields,
  schemaVersion: z.literal([1, 2]),
  workspaceId: id,
  featureId: id,
  requirements: z
    .array(
      z.strictObject({
        ...requirementFields,
        requirementId: id.regex(/^VES-[A-Z]{3}-\d{3}$/),
        acceptanceCriteria: text.max(4096).regex(/\bWHEN\b.*\bTHEN\b.*\bSHALL\b/),
      }),
    )
    .min(1),
  tasks: z
    .array(
      z.strictObject({
        ...taskFields,
        taskId: id,
        requirementIds: ids.min(1),
        dependsOn: ids,
        verificationCommands: z.array(text).min(1),
        doneCriteria: z.array(text).min(1),
      }),
    )
    .min(1),
  completedTaskEvidence: z.array(completionSchema),
  bindings: bindingsSchema,
  pendingTasks: z.array(pendingTaskSchema),
});
export type OriginalPackage = z.infer<typeof payloadSchema>;

export function originalVersionOf({ predicateType }: Statement): number | undefined {
  return [1, 2].find(
    (version) => predicateType === `https://accd.github.io/verchestra/attestation/execution-package/v${version}`,
  );
}

export function authenticateOriginal(
  { envelope, statement }: { envelope: Envelope; statement: Statement },
  trust: TrustRoot,
  now: Date,
): { packageId: string; content: OriginalPackage } {
  const version = originalVersionOf(statement);
  const predicate = parseAs(
    z.strictObject({ content: z.unknown(), binding: z.looseObject({ issuedAt: z.iso.datetime() }) }),
    statement.predicate,
    'envelope-invalid',
    'The statement',
  );
  requireSubject(statement, predicate.content);
  if (
    statement.subject[0].name !== PURPOSE ||
    Buffer.from(envelope.payload, 'base64').toString() !== canonicalJson(statement)
  ) {
    refuse('envelope-invalid', 'The signed bytes are not the canonical statement of an execution package.');
  }
  if (envelope.signatures.length > 1) refuse('envelope-invalid', 'A package of this format has exactly one signature.');
  checkSignature(envelope, trust, PURPOSE, now);

  requireNoPrivateKeys(predicate.content);
  walkJson(predicate.content, (value, path) => {
    if (typeof value === 'string' && LOCAL_PREFIX.test(value))
      refuse('package-local-path', `${label(path.join('.'))} holds a path of the sender's machine.`);
  });
  const content = parseAs(payloadSchema, predicate.content, 'package-invalid', 'The package');
  requireDistinct(
    content.tasks.map(({ sequence }) => String(sequence)),
    'sequence',
    'package-task-invalid',
  );
  const expected = {
    schema: { name: PURPOSE, version },
    purpose: PURPOSE,
    bindingId: `${content.workspaceId}:${content.featureId}:v${content.packageVersion}`,
    sourceStateDigest: hexOf(digestOf(content.bindings.sourceState)),
    algorithm: 'Ed25519',
    issuedAt: predicate.binding.issuedAt,
  };
  if (content.schemaVersion !== version || !sameJson(predicate.binding, expected))
    refuse('package-binding-invalid', "The statement's binding disagrees with its content.");
  return { packageId: hexOf(digestOf(statement)), content };
}
