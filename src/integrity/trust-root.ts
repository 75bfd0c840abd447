import * as z from 'zod';
import { refuse } from '../core/errors.js';
import { firstRepeat } from '../core/order.js';
import { quote } from '../core/text.js';

const trustedKeySchema = z.strictObject({
  keyId: z.string().regex(/\S/),
  algorithm: z.literal('Ed25519'),
  encoding: z.literal('spki-der-base64url'),
  publicKey: z.string().min(1),
  purposes: z.array(z.string()),
  validFrom: z.string().optional(),
  validUntil: z.string().optional(),
});

export const trustRootSchema = z.strictObject({
  trustRootId: z.string().min(1).optional(),
  version: z.int().min(1).optional(),
  keys: z
    .array(trustedKeySchema)
    .min(1)
    .refine((keys) => firstRepeat(keys.map((key) => key.keyId)) === undefined, 'a keyId is repeated'),
  revokedKeyIds: z.array(z.string()).optional(),
});

export type TrustedKey = z.infer<typeof trustedKeySchema>;
export type TrustRoot = z.infer<typeof trustRootSchema>;

/** The key with this id, if it may sign for `purpose` at `now`. */
export function requireTrustedKey(trust: TrustRoot, keyId: string, purpose: string, now: Date): TrustedKey {
  const name = `Key ${quote(keyId)}`;
  const key = trust.keys.find((candidate) => candidate.keyId === keyId);
  if (!key)
    return refuse(
      'key-unknown',
      `${name} is not trusted. Its owner can print an entry for the policy's trustRoot with \`gatewright key\`.`,
    );
  if (trust.revokedKeyIds?.includes(keyId)) refuse('key-revoked', `${name} is revoked. Sign again with a current key.`);
  if (!key.purposes.includes(purpose))
    refuse('key-purpose-denied', `${name} lacks the purpose "${purpose}" in the trustRoot.`);
  const from = key.validFrom === undefined ? -Infinity : Date.parse(key.validFrom);
  const until = key.validUntil === undefined ? Infinity : Date.parse(key.validUntil);
  if (Number.isNaN(from) || Number.isNaN(until))
    refuse('key-invalid', `${name} has a validity date that is not ISO 8601.`);
  if (now.getTime() < from) refuse('key-not-yet-valid', `${name} is valid only from ${key.validFrom}.`);
  if (now.getTime() > until)
    refuse('key-expired', `${name} expired at ${key.validUntil}. Sign again with a current key.`);
  return key;
}
