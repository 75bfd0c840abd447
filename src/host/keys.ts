import { createPrivateKey, generateKeyPairSync, hkdfSync, type KeyObject, randomBytes, sign } from 'node:crypto';
import { existsSync } from 'node:fs';
import { refuse } from '../core/errors.js';
import { type Signer, signerOf } from '../integrity/signer.js';
import { publishOnce, readBounded, statOf } from './files.js';

export interface LocalKey extends Signer {
  /** A secret for keyed digests, derived so that it reveals nothing of the signing key. */
  secret: Uint8Array;
}

function parsePrivateKey(key: string, passphrase: string): KeyObject | undefined {
  try {
    return createPrivateKey({ key, passphrase });
  } catch {
    return undefined;
  }
}

/** Signs through Node, which gives the same bytes as the pure signer without its start-up tables. */
export function keyFromPem(pem: string, passphrase = ''): LocalKey {
  const key = parsePrivateKey(pem, passphrase);
  if (key?.asymmetricKeyType !== 'ed25519') {
    return refuse(
      'key-invalid',
      passphrase
        ? 'That passphrase does not open the key.'
        : 'The signing key is not an unencrypted Ed25519 key in PEM form. `gatewright key --key FILE` makes one.',
    );
  }
  const { d = '', x = '' } = key.export({ format: 'jwk' });
  const secret = new Uint8Array(hkdfSync('sha256', Buffer.from(d, 'base64url'), '', 'gatewright value digests', 32));
  return { ...signerOf(Buffer.from(x, 'base64url'), (message) => sign(null, message, key)), secret };
}

const pemIn = (path: string) => readBounded(path, 'for the signing key', 16 * 1024).toString();

/** Reads a key file, making it first, with mode 0600, if there is none. */
export function keyFromFile(path: string, passphrase = ''): LocalKey {
  const options = { type: 'pkcs8', format: 'pem', ...(passphrase && { cipher: 'aes-256-cbc', passphrase }) } as const;
  if (!existsSync(path)) publishOnce(path, generateKeyPairSync('ed25519').privateKey.export(options).toString());
  return keyFromPem(pemIn(path), passphrase);
}

export const hasPassphrase = (path: string): boolean => existsSync(path) && pemIn(path).includes('ENCRYPTED');

/** Reads the HTTP server's token, making it first, with mode 0600, if there is none. */
export function tokenFromFile(path: string): string {
  if (!existsSync(path)) publishOnce(path, `${randomBytes(32).toString('base64url')}\n`);
  const token = readBounded(path, 'for the token', 16 * 1024)
    .toString()
    .trim();
  const isShared = process.platform !== 'win32' && ((statOf(path)?.mode ?? 0) & 0o077) !== 0;
  return token && !isShared
    ? token
    : refuse('token-needed', `${path} is empty, or other users can read it. Delete it, and a new token is made.`);
}
