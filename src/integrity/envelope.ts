import * as ed25519 from '@noble/ed25519';
import { sha512 } from '@noble/hashes/sha2.js';
import * as z from 'zod';
import { refuse } from '../core/errors.js';
import { checkShape } from '../core/json.js';
import { parseAs } from '../core/schema.js';
import { quote } from '../core/text.js';
import { canonicalJson } from './digest.js';
import { type Signer, SPKI_PREFIX, signerOf } from './signer.js';
import { requireTrustedKey, type TrustedKey, type TrustRoot } from './trust-root.js';

ed25519.hashes.sha512 = sha512;

const PAYLOAD_TYPE = 'application/vnd.in-toto+json';
export const STATEMENT_TYPE = 'https://in-toto.io/Statement/v1';

export const envelopeSchema = z.strictObject({
  payloadType: z.literal(PAYLOAD_TYPE),
  payload: z.string(),
  signatures: z.tuple([z.strictObject({ keyid: z.string(), sig: z.string() })]),
});

const statementSchema = z.strictObject({
  _type: z.literal(STATEMENT_TYPE),
  subject: z.tuple([z.strictObject({ name: z.string(), digest: z.strictObject({ sha256: z.string() }) })]),
  predicateType: z.string(),
  predicate: z.record(z.string(), z.unknown()),
});

export type Envelope = z.infer<typeof envelopeSchema>;
export type Statement = z.infer<typeof statementSchema>;

/** A signer for a 32-byte Ed25519 seed. */
export const signerFromSeed = (seed: Uint8Array): Signer =>
  signerOf(ed25519.getPublicKey(seed), (message) => ed25519.sign(message, seed));

export function trustEntry({ keyId, publicKey }: Signer, purposes: readonly string[]): TrustedKey {
  return { keyId, algorithm: 'Ed25519', encoding: 'spki-der-base64url', publicKey, purposes: [...purposes] };
}

/** DSSE v1 pre-authentication encoding. */
function signedBytes(payload: Uint8Array): Uint8Array {
  return Buffer.concat([Buffer.from(`DSSEv1 ${PAYLOAD_TYPE.length} ${PAYLOAD_TYPE} ${payload.length} `), payload]);
}

export function signStatement(statement: Statement, signer: Signer): Envelope {
  const payload = Buffer.from(canonicalJson(statement));
  const sig = Buffer.from(signer.sign(signedBytes(payload))).toString('base64');
  return { payloadType: PAYLOAD_TYPE, payload: payload.toString('base64'), signatures: [{ keyid: signer.keyId, sig }] };
}

/** Node's decoder takes many spellings of the same bytes. Only the one that we write counts, so that any edit fails. */
function decodeBase64(text: string): Buffer | undefined {
  const bytes = Buffer.from(text, 'base64');
  return bytes.toString('base64') === text ? bytes : undefined;
}

/** Decodes an envelope. Nothing in the result is authentic until `checkSignature` has passed. */
export function openEnvelope(document: unknown): { envelope: Envelope; statement: Statement } {
  const envelope = parseAs(envelopeSchema, document, 'envelope-invalid', 'Not a signed record');
  let content: unknown;
  try {
    content = JSON.parse(decodeBase64(envelope.payload)?.toString() ?? '');
  } catch {
    refuse('envelope-invalid', 'The payload is not base64 of JSON. Export the record again.');
  }
  checkShape(content, 'The signed payload');
  return { envelope, statement: parseAs(statementSchema, content, 'envelope-invalid', 'The signed payload') };
}

/** Returns the trusted key that signed the envelope. */
export function checkSignature(envelope: Envelope, trust: TrustRoot, purpose: string, now: Date): TrustedKey {
  const [{ keyid, sig }] = envelope.signatures;
  const key = requireTrustedKey(trust, keyid, purpose, now);
  const spki = Buffer.from(key.publicKey, 'base64url');
  if (spki.length !== SPKI_PREFIX.length + 32 || !spki.subarray(0, SPKI_PREFIX.length).equals(SPKI_PREFIX)) {
    refuse('key-invalid', `The trustRoot entry ${quote(keyid)} is not an Ed25519 public key.`);
  }
  const signature = decodeBase64(sig);
  const message = signedBytes(Buffer.from(envelope.payload, 'base64'));
  if (
    signature?.length !== 64 ||
    !ed25519.verify(signature, message, spki.subarray(SPKI_PREFIX.length), { zip215: false })
  ) {
    refuse('signature-invalid', 'The signature does not match the content, so the record was changed after signing.');
  }
  return key;
}
