import type { z } from 'zod';
import { refuse } from '../core/errors.js';
import type { JsonObject } from '../core/json.js';
import { parseAs } from '../core/schema.js';
import { quote } from '../core/text.js';
import { digestOf, hexOf } from './digest.js';
import {
  checkSignature,
  type Envelope,
  openEnvelope,
  STATEMENT_TYPE,
  type Statement,
  signStatement,
} from './envelope.js';
import type { Signer } from './signer.js';
import type { TrustRoot } from './trust-root.js';

/** A record's kind is also the purpose that a key needs to sign it. */
export const RECORD_KINDS = [
  'evaluation',
  'approval',
  'execution-package',
  'audit',
  'qualification',
  'release',
  'replay',
] as const;
export type RecordKind = (typeof RECORD_KINDS)[number];

export interface SignedRecord<Body = JsonObject> {
  kind: RecordKind;
  /** The digest of the body alone: the same whoever signs it, and whenever. */
  digest: string;
  body: Body;
  envelope: Envelope;
}

export const formatOf = <Kind extends string>(kind: Kind) => `gatewright.${kind}/v1` as const;
const predicateTypeOf = (kind: RecordKind) => `urn:gatewright:${kind}:v1`;

export function signRecord<Body extends JsonObject>(kind: RecordKind, body: Body, signer: Signer): SignedRecord<Body> {
  const digest = digestOf(body);
  const subject: Statement['subject'] = [{ name: kind, digest: { sha256: hexOf(digest) } }];
  const envelope = signStatement(
    { _type: STATEMENT_TYPE, subject, predicateType: predicateTypeOf(kind), predicate: body },
    signer,
  );
  return { kind, digest, body, envelope };
}

function recordKindOf(statement: Statement): RecordKind | undefined {
  return RECORD_KINDS.find((kind) => predicateTypeOf(kind) === statement.predicateType);
}

export function requireSubject(statement: Statement, content: unknown): string {
  const digest = digestOf(content);
  if (hexOf(digest) !== statement.subject[0].digest.sha256) {
    refuse(
      'payload-digest-mismatch',
      'The content differs from the digest that the statement names, so it was altered.',
    );
  }
  return digest;
}

export function recordIn({ envelope, statement }: { envelope: Envelope; statement: Statement }): SignedRecord {
  const kind = recordKindOf(statement);
  if (!kind)
    return refuse('format-unsupported', `This release cannot read records of type ${quote(statement.predicateType)}.`);
  return { kind, digest: requireSubject(statement, statement.predicate), body: statement.predicate, envelope };
}

/** Opens a record that came from elsewhere. Its signer must be trusted for its kind. */
export function authenticateRecord(document: unknown, trust: TrustRoot, now: Date): SignedRecord {
  const record = recordIn(openEnvelope(document));
  return { ...record, envelope: checkSignature(record.envelope, trust, record.kind, now) };
}

/** The body of a record that must be of one kind. */
export function bodyOf<S extends z.ZodType>(record: SignedRecord<unknown>, kind: RecordKind, schema: S): z.output<S> {
  if (record.kind === 'replay' && kind !== 'replay')
    refuse('not-evidence', `${record.digest} is a sensitivity replay, which authorises nothing.`);
  if (record.kind !== kind)
    refuse('record-kind-mismatch', `${record.digest} is a record of kind ${record.kind}, where ${kind} is needed.`);
  return parseAs(schema, record.body, 'format-unsupported', `The ${kind} record`);
}
