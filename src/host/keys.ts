import { createPrivateKey, generateKeyPairSync, hkdfSync } from 'node:crypto';
import { existsSync } from 'node:fs';
import { refuse } from '../core/errors.js';
import { type Signer, signerFromSeed } from '../integrity/envelope.js';
import { publishOnce } from './file-store.js';
import { readBounded } from './paths.js';

export interface LocalKey extends Signer {
  /** A secret for keyed digests, derived so that it reveals nothing of the signing key. */
  secret: Uint8Array;
}

export function keyFromPem(pem: string): LocalKey {
  let seed: Buffer | undefined;
  try {
    const { crv, d } = createPrivateKey(pem).export({ format: 'jwk' });
    if (crv === 'Ed25519' && d) seed = Buffer.from(d, 'base64url');
  } catch {
    seed = undefined;
  }
  if (!seed)
    return refuse(
      'key-invalid',
      'The signing key is not an unencrypted Ed25519 key in PEM form. `gatewright key --key FILE` makes one.',
    );
  return {
    ...signerFromSeed(seed),
    secret: new Uint8Array(hkdfSync('sha256', seed, '', 'gatewright value digests', 32)),
  };
}

/** Reads a key file, making it first, with mode 0600, if there is none. */
export function keyFromFile(path: string): LocalKey {
  if (!existsSync(path))
    publishOnce(path, generateKeyPairSync('ed25519').privateKey.export({ type: 'pkcs8', format: 'pem' }).toString());
  return keyFromPem(readBounded(path, 'for the signing key', 16 * 1024).toString());
}
