import { attempt, GatewrightError } from '../core/errors.js';
import { trustEntry } from '../integrity/envelope.js';
import { RECORD_KINDS } from '../integrity/signed-record.js';
import type { TrustRoot } from '../integrity/trust-root.js';
import { requireTrustedKey } from '../integrity/trust-root.js';
import type { Workspace } from './workspace.js';

/** All that a server signs. Approving is for people. */
export const SERVER_PURPOSES = RECORD_KINDS.filter((kind) => kind !== 'approval');

/** The keys trusted for records from elsewhere: the policy's, and the local one. */
export function trustOf({ policy: { trustRoot }, session }: Workspace): TrustRoot {
  const local = trustEntry(session.key(), SERVER_PURPOSES);
  const listed = trustRoot?.keys ?? [];
  return { ...trustRoot, keys: listed.some(({ keyId }) => keyId === local.keyId) ? listed : [...listed, local] };
}

/** A warning if other clones would not accept what this server signs. */
export function signerWarnings({ policy: { trustRoot }, session }: Workspace, purpose: string): string[] {
  const { keyId } = session.key();
  const trusted =
    trustRoot &&
    !(attempt(() => requireTrustedKey(trustRoot, keyId, purpose, session.now())) instanceof GatewrightError);
  return trusted
    ? []
    : [
        `The policy does not trust this server's key (${keyId}), so other machines will not accept this. \`gatewright key\` prints its entry for trustRoot.`,
      ];
}
