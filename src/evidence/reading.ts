import type { Columns } from '../policy/columns.js';
import type { CoverageTable } from './tables/coverage.js';
import type { ItemSide } from './tables/items.js';
import type { TestTable } from './tables/tests.js';

export type Counts = Record<string, number>;

/** All that one side, the candidate or the baseline, has read so far. */
export interface Side {
  tests: TestTable;
  coverage: CoverageTable;
  findings: Counts;
  items: ItemSide;
}

/** What a reader gets besides its file. */
export interface Reading {
  name: string;
  side: Side;
  columns: Columns;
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

export function addCounts(total: Counts, more: Counts): void {
  for (const [name, count] of Object.entries(more)) total[name] = (total[name] ?? 0) + count;
}

/** Items are counted, never a file's own totals; but a difference is worth knowing. */
export function compareWithHeader(reading: Reading, counted: Counts, stated: Record<string, unknown>): void {
  const differing = Object.entries(stated).filter(
    ([name, value]) => asNumber(value) !== undefined && value !== counted[name],
  );
  if (differing.length === 0) return;
  const list = differing.map(([name, value]) => `${name} ${value}, counted ${counted[name]}`).join('; ');
  reading.warn(`${reading.name}: its own summary disagrees with its items (${list}). The items were used.`);
}
