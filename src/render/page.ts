import type { Outcome } from '../core/outcome.js';
import type { SignedRecord } from '../integrity/signed-record.js';
import type { Finding } from '../verdict/finding.js';
import type { RecordContext } from '../verdict/record-context.js';

// What a page says, in order. Markdown and HTML only lay it out. All of it is plain text.

export interface Table {
  head: string[];
  rows: string[][];
}

export interface Section {
  title: string;
  entries: { text: string; points?: string[] | undefined; diff?: string[] | undefined }[];
  table?: Table | undefined;
  command?: string | undefined;
}

/** One without a value is left out. */
export type Fact = [name: string, value: string | undefined];

export interface Page {
  /** A package has no decision. */
  decision?: Outcome;
  title: string;
  lead: string;
  facts: Fact[];
  /** The command that checks the record, and what it needs. */
  verify: { command: string; note: string };
  sections: Section[];
}

/** A table without the columns in which no row has anything. Undefined if there is no row. */
export function tableOf(
  head: readonly string[],
  rows: readonly (readonly (string | undefined)[])[],
): Table | undefined {
  const used = head.map((_, at) => at).filter((at) => rows.some((row) => row[at]));
  const pick = (row: readonly (string | undefined)[]) => used.map((at) => row[at] ?? '');
  return rows.length > 0 ? { head: pick(head), rows: rows.map(pick) } : undefined;
}

export const isFilled = ({ entries, table }: Section): boolean => entries.length > 0 || table !== undefined;

/** When, on what and by whom a record was made. */
export function originOf(
  { envelope }: SignedRecord<unknown>,
  { head, dirty }: Pick<RecordContext, 'head' | 'dirty'>,
  at?: string,
): Fact[] {
  return [
    ['Commit', head ? `${head}${dirty ? ', with uncommitted edits' : ''}` : undefined],
    ['Date', at && `${at.slice(0, 16).replace('T', ' ')} UTC`],
    ['Signed by', `the key ${envelope.signatures[0].keyid}`],
  ];
}

export function verifyBy(command: string, { digest }: SignedRecord<unknown>, path?: string): Page['verify'] {
  const note = path
    ? 'in a clone of the repository. The signer must be in the trustRoot of its policy.'
    : "with the store that made it. Elsewhere, give the exported file in place of the digest; the signer must then be in the policy's trustRoot.";
  return { command: `gatewright ${command} ${path ?? digest}`, note };
}

export const findingSection = (title: string, findings: readonly Finding[]): Section => ({
  title,
  entries: findings.map(({ outcome, message, remedy }) => ({ text: `${outcome}: ${message} ${remedy}` })),
});
