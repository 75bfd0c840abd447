import * as z from 'zod';
import { digestOf } from '../integrity/digest.js';
import type { Finding, Grant } from './finding.js';

/** One test, item or line behind a finding or a metric. It stays in the store, and out of signed records. */
export const itemSchema = z.object({
  name: z.string(),
  /** What an approval of it is bound to. */
  version: z.string().optional(),
  /** `file:line`. */
  place: z.string().optional(),
  /** What happened, in words for a person. */
  text: z.string().optional(),
  /** The lines of a diff or of a failure, for a page that can keep them apart. */
  diff: z.array(z.string()).optional(),
  /** What else is known of it, such as that the base fails too. */
  note: z.string().optional(),
});

export type Item = z.infer<typeof itemSchema>;

/** Items by finding code or metric. */
export type Details = Record<string, Item[]>;

/** Keys of the details that are neither a finding nor a metric of the same meaning. */
export const CHANGED_TEST_FILES = 'changed-test-files';
export const RENAMED = 'renamed-tests';
export const FAILURES = 'tests-failed';
export const PROOFS = 'proving-tests';
export const SHOWN_SURVIVORS = 'minor-survivors';
export const DIFFERING_CALLS = 'differing-calls';
export const TEST_EDITS = 'test-edits';
export const AGENT_REASON = 'agent-reason';
export const CHANGED_FILES = 'changed-files';
export const FALLS = 'items-fallen';
export const BEHAVIOUR = 'behaviour-since';
export const MERGED = 'merged-tests';
export const EDITED_SINCE = 'edited-since-promote';

export const named = (names: readonly string[]): Item[] => names.map((name) => ({ name }));

/** What a record keeps in place of a finding's items. */
export const digestOfItems = (items: readonly Item[]): string =>
  digestOf(items.map(({ name, version }) => (version === undefined ? name : [name, version])));

/** An item without a version of its own takes the finding's, which names the baseline that it was lost against. */
export function itemGrants(
  { code, itemsVersion }: Pick<Finding, 'code' | 'itemsVersion'>,
  items: readonly Item[],
): Grant[] {
  return items.map(({ name, version = itemsVersion }) => ({ code, name, ...(version && { version }) }));
}
