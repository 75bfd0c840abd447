import type { JsonObject } from '../core/json.js';
import type { Columns } from '../packs/columns.js';
import type { NamedValue } from '../policy/policy.js';
import type { Counts } from './counts.js';
import type { Role, Table, Tables } from './provider.js';
import type { PathHints } from './tables/report-paths.js';

/** What a reader gets besides its file. */
export interface Reading {
  path: string;
  /** The path, as messages give it. */
  name: string;
  role: Role;
  columns: Columns;
  /** This side's table of a provider. */
  table<T extends Table>(kind: Tables<T>, side?: Role): T;
  /** The named numbers that this file holds. */
  values: [name: string, value: NamedValue][];
  /** Gives the file of the repository that each of a report's paths is, or undefined for one that is not ours or not certain. */
  locate(paths: readonly string[], hints?: PathHints): (path: string) => string | undefined;
  /** The providers that gates read. Undefined when only looking. */
  wanted: readonly string[] | undefined;
  /** The provider that the policy names the file for. */
  intendedFor: string | undefined;
  mayFeed(provider: string): boolean;
  /** The providers of bundles, which take rows of any shape. */
  bundleProviders: readonly string[];
  /** The plain rows that a provider has been given so far. */
  rowsFor(provider: string): JsonObject[];
  /** Takes the root of the tree that was tested out of some text, so that two trees give the same names and messages. */
  localise(text: string): string;
  /** The file says that its run was going on at this time. */
  ranAt(timestamp: string | number | undefined): void;
  warn(message: string): void;
  /** The run behind the file did not finish, so it cannot promote. */
  partial(reason: string): void;
  /** The file can be counted, but not judged until the caller chooses. */
  ambiguous(message: string): void;
}

export const asList = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);
export const asText = (value: unknown): string | undefined =>
  typeof value === 'string' && value !== '' ? value : undefined;
export const asNumber = (value: unknown): number | undefined =>
  typeof value === 'number' && Number.isFinite(value) ? value : undefined;

/** Items are counted, never a file's own totals; but a difference is worth knowing. */
export function compareWithHeader(reading: Reading, counted: Counts, stated: Record<string, unknown>): void {
  const differing = Object.entries(stated).filter(
    ([name, value]) => asNumber(value) !== undefined && value !== counted[name],
  );
  if (differing.length === 0) return;
  const list = differing.map(([name, value]) => `${name} ${value}, counted ${counted[name]}`).join('; ');
  reading.warn(`${reading.name}: its own summary disagrees with its items (${list}). The items were used.`);
}
