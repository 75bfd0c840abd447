import { join } from 'node:path';
import { decodeJson } from '../core/decode.js';
import { parseBytes, parseText } from '../core/documents.js';
import { attempt, GatewrightError, refuse } from '../core/errors.js';
import { checkShape, dig, type JsonObject } from '../core/json.js';
import { formatBytes, LIMITS } from '../core/limits.js';
import { sortedSet } from '../core/order.js';
import { DIGEST_PATTERN } from '../core/schema.js';
import { label, quote } from '../core/text.js';
import { publishOnce, readBounded, statOf, writeAtomically } from '../host/files.js';
import { fromCaller } from '../host/find-files.js';
import { ownFile, workspaceFile } from '../host/paths.js';
import { canonicalJson, digestOfBytes, hexOf } from '../integrity/digest.js';
import { anyEnvelopeSchema, envelopeSchema, openEnvelope } from '../integrity/envelope.js';
import {
  authenticateRecord,
  RECORD_KINDS,
  type RecordKind,
  recordIn,
  type SignedRecord,
  signRecord,
} from '../integrity/signed-record.js';
import { refuseDamaged } from '../store/backend.js';
import { verdictsOnBranch } from './history.js';
import { logAccess, storedBindingSchema } from './ledgers.js';
import { trustOf } from './signers.js';
import type { Workspace } from './workspace.js';

export async function storeRecord<Body extends JsonObject>(
  { store, session }: Workspace,
  kind: RecordKind,
  body: Body,
): Promise<SignedRecord<Body>> {
  const record = signRecord(kind, body, session.key());
  if (record.envelope.payload.length > LIMITS.recordBytes)
    refuse('too-large', `The record would be larger than ${formatBytes(LIMITS.recordBytes)}.`);
  // The key covers the content alone, so a second signer of the same content is no conflict. Other content there is refused.
  const text = canonicalJson(record.envelope);
  if ((await store.backend.put(kind, hexOf(record.digest), text)) !== text)
    await storedRecord({ store }, record.digest, [kind]);
  return record;
}

export async function storedRecord(
  { store }: Pick<Workspace, 'store'>,
  digest: string,
  kinds: readonly RecordKind[] = RECORD_KINDS,
): Promise<SignedRecord | undefined> {
  for (const kind of kinds) {
    const envelope = await store.get(kind, hexOf(digest), envelopeSchema);
    if (!envelope) continue;
    const record = attempt(() => recordIn(openEnvelope(envelope)));
    const whole = !(record instanceof GatewrightError) && record.digest === digest && record.kind === kind;
    return whole ? record : refuseDamaged(store.backend, kind, hexOf(digest));
  }
  return undefined;
}

export async function* recordsOf(workspace: Workspace, kind: RecordKind): AsyncGenerator<SignedRecord> {
  for (const key of await workspace.store.backend.keys(kind)) {
    const record = await storedRecord(workspace, `sha256:${key}`, [kind]);
    if (record) yield record;
  }
}

export interface Exported {
  path: string;
  exportOutcome: 'published' | 'already-published';
}

/** Whether some bytes are this very record, under whatever signature. */
function holdsRecord(bytes: Buffer, { digest }: SignedRecord<unknown>): boolean {
  const other = attempt(() => recordIn(openEnvelope(decodeJson(bytes, 'The export'))));
  return !(other instanceof GatewrightError) && other.digest === digest;
}

/**
 * Writes a record under `.gatewright/`, and never over other bytes. A second signer's copy lies beside the first, unless
 * it is made to take that one's place.
 */
export function exportRecord({ root }: Workspace, record: SignedRecord<unknown>, { resigned = false } = {}): Exported {
  const { kind, digest, envelope } = record;
  const stem = `${kind === 'execution-package' ? 'packages' : `${kind}s`}/${hexOf(digest)}`;
  const text = canonicalJson(envelope);
  const first = ownFile(root, `${stem}.json`);
  for (const name of [stem, `${stem}.${envelope.signatures[0].keyid}`]) {
    const { path, absolute } = ownFile(root, `${name}.json`);
    if (publishOnce(absolute, text, { shared: true })) return { path, exportOutcome: 'published' };
    const there = readBounded(absolute, path, LIMITS.recordBytes);
    if (there.toString() === text) return { path, exportOutcome: 'already-published' };
    if (!holdsRecord(there, record)) break;
    if (!resigned) continue;
    writeAtomically(absolute, text);
    return { path, exportOutcome: 'published' };
  }
  return refuse(
    'export-conflict',
    `${first.path} already holds something else, and was left as it is. Move it away, and export again. The record itself is stored as ${digest}.`,
  );
}

export const branchIn = ({ branch }: Workspace): string =>
  branch ? `the branch ${quote(branch)}` : 'this detached HEAD';

export const LATEST = 'latest';
const PREFIX = /^(?:sha256:)?([0-9a-f]{4,64})…?$/;

/** A stored digest: whole, by a start that only it has, as a resource URI, or as the latest verdict on this branch. A file of that name comes first. */
export async function digestIn(workspace: Workspace, argument: unknown): Promise<string | undefined> {
  const given = typeof argument === 'string' ? argument.trim() : '';
  const text = given.replace(/^gatewright:\/\/\w+\//, '');
  const prefix = PREFIX.exec(text)?.[1];
  if (DIGEST_PATTERN.test(text)) return text;
  if ((!prefix && text !== LATEST) || statOf(join(workspace.root, given))?.isFile()) return undefined;
  if (!prefix) {
    for await (const { report } of verdictsOnBranch(workspace)) return report;
    return refuse('record-not-found', `There is no verdict on ${branchIn(workspace)} yet.`);
  }
  const spaces = [...RECORD_KINDS, 'binding', 'snapshot'];
  const keys = await Promise.all(spaces.map((space) => workspace.store.backend.keys(space, { prefix, most: 3 })));
  const [key, ...others] = sortedSet(keys.flat());
  if (others.length > 0) refuse('arguments-invalid', `More than one digest starts with ${prefix}. Give more of it.`);
  return key ? `sha256:${key}` : refuseUnknownDigest(text);
}

export function refuseUnknownDigest(digest: string): never {
  return refuse(
    'record-not-found',
    `This workspace's store has nothing with the digest ${digest}. If it was made elsewhere, export it there and pass the file.`,
  );
}

/** A document argument: a workspace path, a stored digest, JSON text or the value itself. */
export async function readDocument(
  workspace: Workspace,
  argument: unknown,
  name: string,
  most: number = LIMITS.documentBytes,
): Promise<{ value: unknown; where: string }> {
  const digest = await digestIn(workspace, argument);
  if (digest) {
    const binding = await workspace.store.get('binding', hexOf(digest), storedBindingSchema);
    return {
      value: binding?.binding ?? (await storedRecord(workspace, digest))?.envelope ?? refuseUnknownDigest(digest),
      where: digest,
    };
  }
  if (typeof argument !== 'string') {
    checkShape(argument, name);
    return { value: argument, where: name };
  }
  if (/^\s*\{|\n/.test(argument)) return { value: parseText(argument, name), where: name };
  const file = workspaceFile(workspace.root, fromCaller(workspace, argument));
  const where = label(file.path, 200);
  const bytes = readBounded(file.absolute, where, most);
  const value = attempt(() => parseBytes(bytes, where));
  // Any file but a signed record could be held-out data, and a message about it could tell something of its content.
  if (!anyEnvelopeSchema.safeParse(value).success) await logAccess(workspace, digestOfBytes(bytes));
  if (value instanceof GatewrightError) throw value;
  return { value, where };
}

/** A record from our own store is trusted as it is. Any other must carry a trusted signature. */
export async function readRecord(workspace: Workspace, argument: unknown, name: string): Promise<SignedRecord> {
  const digest = await digestIn(workspace, argument);
  if (digest) return (await storedRecord(workspace, digest)) ?? refuseUnknownDigest(digest);
  const { value, where } = await readDocument(workspace, argument, name, LIMITS.recordBytes);
  if (dig(value, 'kind') === 'GateReport')
    refuse(
      'not-a-record',
      `${where} is an unsigned GateReport, as evaluate-offline prints. It counts for nothing here; use evaluate_gates.`,
    );
  return authenticateRecord(value, trustOf(workspace), workspace.session.now());
}
