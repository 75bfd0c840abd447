import * as ed25519 from '@noble/ed25519';
import { sha512 } from '@noble/hashes/sha2.js';
import * as z from 'zod';
import { attempt, GatewrightError, refuse } from '../core/errors.js';
import { checkShape } from '../core/json.js';
import { parseAs } from '../core/schema.js';
import { quote } from '../core/text.js';
import { canonicalJson } from './digest.js';
import { type Signer, SPKI_PREFIX, signerOf } from './signer.js';
import { requireTrustedKey, type TrustedKey, type TrustRoot } from './trust-root.js';

ed25519.hashes.sha512 = sha512;

const PAYLOAD_TYPE = 'application/vnd.in-toto+json';
export const STATEMENT_TYPE = 'https://in-toto.io/Statement/v1';

const signatureSchema = z.strictObject({ keyid: z.string(), sig: z.string() });

/** An envelope as Gatewright writes and keeps it. */
export const envelopeSchema = z.strictObject({
  payloadType: z.literal(PAYLOAD_TYPE),
  payload: z.string(),
  signatures: z.tuple([signatureSchema], signatureSchema),
});

/** All that DSSE allows of one that has passed through other tools: unknown fields, and signatures without a key's id. */
export const anyEnvelopeSchema = z.object({
  payloadType: z.literal(PAYLOAD_TYPE),
  payload: z.string(),
  signatures: z
    .array(z.object({ keyid: z.string().nullish(), sig: z.string() }))
    .min(1)
    .max(64),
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

/** Either alphabet, padded or not. Node's decoder also passes over other characters, which are no part of DSSE. */
function decodeBase64(text: string): Buffer | undefined {
  const bytes = Buffer.from(text, 'base64');
  const padded = bytes.toString('base64');
  if (padded === text) return bytes;
  const padding = /=*$/.exec(padded.slice(-2))?.[0] ?? '';
  const bare = [padded.slice(0, padded.length - padding.length), bytes.toString('base64url')];
  return bare.some((spelling) => text === spelling || text === spelling + padding) ? bytes : undefined;
}

/** Decodes an envelope into our own spelling. Nothing in the result is authentic until `checkSignature` has passed. */
export function openEnvelope(document: unknown): { envelope: Envelope; statement: Statement } {
  const given = parseAs(anyEnvelopeSchema, document, 'envelope-invalid', 'Not a signed record');
  const payload = decodeBase64(given.payload) ?? Buffer.alloc(0);
  let content: unknown;
  try {
    content = JSON.parse(payload.toString());
  } catch {
    refuse('envelope-invalid', 'The payload is not base64 of JSON. Export the record again.');
  }
  checkShape(content, 'The signed payload');
  const signatures = given.signatures.map(({ keyid, sig }) => ({
    keyid: keyid ?? '',
    sig: decodeBase64(sig)?.toString('base64') ?? '',
  }));
  const envelope = envelopeSchema.parse({ payloadType: PAYLOAD_TYPE, payload: payload.toString('base64'), signatures });
  return { envelope, statement: parseAs(statementSchema, content, 'envelope-invalid', 'The signed payload') };
}

function isSignedBy({ keyId, publicKey }: TrustedKey, sig: string, message: Uint8Array): boolean {
  const spki = Buffer.from(publicKey, 'base64url');
  if (spki.length !== SPKI_PREFIX.length + 32 || !spki.subarray(0, SPKI_PREFIX.length).equals(SPKI_PREFIX))
    refuse('key-invalid', `The trustRoot entry ${quote(keyId)} is not an Ed25519 public key.`);
  const signature = decodeBase64(sig);
  return (
    signature?.length === 64 && ed25519.verify(signature, message, spki.subarray(SPKI_PREFIX.length), { zip215: false })
  );
}

/** The envelope with only a signature that a trusted key made. One such signature is enough. */
export function checkSignature(envelope: Envelope, trust: TrustRoot, purpose: string, now: Date): Envelope {
  const message = signedBytes(Buffer.from(envelope.payload, 'base64'));
  const check = ({ keyid, sig }: Envelope['signatures'][number]): Envelope => {
    const id = keyid || trust.keys.find((key) => attempt(() => isSignedBy(key, sig, message)) === true)?.keyId;
    if (id === undefined)
      return refuse('key-unknown', 'The signature names no key, and no trusted key made it of this content.');
    if (!isSignedBy(requireTrustedKey(trust, id, purpose, now), sig, message))
      refuse('signature-invalid', 'The signature does not match the content, so the record was changed after signing.');
    return { ...envelope, signatures: [{ keyid: id, sig }] };
  };
  const faults: GatewrightError[] = [];
  for (const signature of envelope.signatures) {
    const checked = attempt(() => check(signature));
    if (!(checked instanceof GatewrightError)) return checked;
    faults.push(checked);
  }
  // A stranger's signature says less than what is wrong with a known key's.
  throw faults.find(({ code }) => code !== 'key-unknown') ?? faults[0];
}
