import * as z from 'zod';
import { refuse } from '../core/errors.js';
import { dig, walkJson } from '../core/json.js';
import { parseAs } from '../core/schema.js';
import { label } from '../core/text.js';
import { canonicalJson, digestOf, hexOf, sameJson } from '../integrity/digest.js';
import { checkSignature, type Envelope, openEnvelope, type Statement } from '../integrity/envelope.js';
import { requireSubject } from '../integrity/signed-record.js';
import type { TrustRoot } from '../integrity/trust-root.js';
import type { OriginalPackage } from './original-payload.js';
import { parseOriginalPayload } from './original-payload.js';
import { requireNoPrivateKeys } from './private-material.js';

// Versions 1 and 2 of Verchestra's packages, which are verified under their own rules.

const PURPOSE = 'execution-package';
const LOCAL_PREFIX = /^([A-Za-z]:[\\/]|[\\/]{2}|file:|\/(home|Users|private|tmp|var)\/)/;

export function originalVersionOf({ predicateType }: Statement): number | undefined {
  return [1, 2].find(
    (version) => predicateType === `https://accd.github.io/verchestra/attestation/execution-package/v${version}`,
  );
}

const flatSchema = z.strictObject({
  artifactId: z.string(),
  schema: z.unknown(),
  purpose: z.string(),
  bindingId: z.string(),
  sourceStateDigest: z.string(),
  algorithm: z.string(),
  keyId: z.string(),
  issuedAt: z.string(),
  payloadDigest: z.string(),
  payload: z.unknown(),
  dsse: z.unknown(),
});

export const isFlat = (document: unknown): boolean => dig(document, 'dsse') !== undefined;

/** Opens the flat form, which repeats the signed fields beside `dsse`. A reader may go by the copies, so they must agree. */
export function openFlat(document: unknown): { envelope: Envelope; statement: Statement } {
  const { artifactId, keyId, payloadDigest, payload, dsse, ...binding } = parseAs(
    flatSchema,
    document,
    'package-invalid',
    'The flat package',
  );
  const { envelope, statement } = openEnvelope(dsse);
  if (originalVersionOf(statement) === undefined)
    refuse('envelope-invalid', 'Its dsse is not of an execution package.');
  const digest = requireSubject(statement, payload ?? null);
  if (![digest, hexOf(digest)].includes(payloadDigest))
    refuse('payload-digest-mismatch', 'payloadDigest is not the digest of the payload.');
  if (!sameJson(binding, statement.predicate.binding) || keyId !== envelope.signatures[0].keyid)
    refuse('envelope-invalid', 'The fields beside dsse differ from those that were signed.');
  if (artifactId !== hexOf(digestOf(statement)))
    refuse('package-id-mismatch', 'artifactId is not the digest of the signed statement.');
  return { envelope, statement };
}

export function authenticateOriginal(
  { envelope, statement }: { envelope: Envelope; statement: Statement },
  trust: TrustRoot,
  now: Date,
): { packageId: string; content: OriginalPackage } {
  const version = originalVersionOf(statement);
  const predicate = parseAs(
    z.strictObject({ content: z.unknown(), binding: z.looseObject({ issuedAt: z.iso.datetime({ precision: 3 }) }) }),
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
  const content = parseOriginalPayload(predicate.content);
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
