import { digestOfBytes, hexOf } from './digest.js';

/** RFC 8410 section 4: the DER that precedes a raw Ed25519 key in a SubjectPublicKeyInfo. */
export const SPKI_PREFIX = Buffer.from('302a300506032b6570032100', 'hex');

export interface Signer {
  keyId: string;
  publicKey: string;
  sign(message: Uint8Array): Uint8Array;
}

/** A signer's id is a fingerprint of its public key. */
export function signerOf(rawPublicKey: Uint8Array, sign: Signer['sign']): Signer {
  const spki = Buffer.concat([SPKI_PREFIX, rawPublicKey]);
  return { keyId: `gw-${hexOf(digestOfBytes(spki)).slice(0, 24)}`, publicKey: spki.toString('base64url'), sign };
}
