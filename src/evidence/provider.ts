import type { ChangedCode } from '../change/code-lines.js';
import type { JsonObject } from '../core/json.js';
import { mapValues } from '../core/json.js';
import type { Observation, Series } from '../gates/metrics.js';
import { pooledSeries } from '../gates/metrics.js';
import type { Columns } from '../packs/columns.js';
import type { BuiltInProvider } from '../packs/provider.js';
import type { NamedValue } from '../policy/policy.js';
import type { Details, Item } from '../verdict/details.js';
import type { EvidenceFile } from '../verdict/evaluation.js';
import type { LossCode, Losses } from '../verdict/rules/evidence.js';
import type { Counts } from './counts.js';
import type { Redactor } from './secrets.js';

export type Role = EvidenceFile['role'];

/** Where readers put what they find. `beginFile` is called before each file's first entry. */
export type Table = object & { beginFile?(redactor: Redactor): void };
/** Makes a provider's empty tables. The function itself is the key that they are kept under. */
export type Tables<T extends Table> = () => Record<Role, T>;

/** All that one call has read. */
export interface Gathered {
  columns: Columns;
  /** The numbers that the policy names. */
  values: Readonly<Record<string, NamedValue>>;
  has(provider: string, role: Role): boolean;
  tables<T extends Table>(kind: Tables<T>): Record<Role, T>;
  rowsFor(provider: string): readonly JsonObject[] | undefined;
  files: readonly EvidenceFile[];
}

export interface MeasureRequest {
  /** The provider's metrics that gates read. */
  wanted: ReadonlySet<string>;
  /** Whether a person has accepted the loss of this test or item, which is then left out of the metrics. */
  isApproved(code: LossCode, name: string): boolean;
  /** What experiments measured, and how many of the failed tests fail on the base too. */
  experiments: { metrics: Record<string, Observation>; excusedFailures?: number | undefined };
  /** Undefined unless a wanted metric reads the diff and the base is known. */
  changed: readonly ChangedCode[] | undefined;
}

export interface Measured {
  metrics: Record<string, Series>;
  losses?: Losses;
  /** The names behind a metric's bad events, by metric. They are shown, but never signed. */
  culprits?: Details;
  /** How the candidate was graded otherwise than the baseline. */
  gradingChanges?: Item[];
  /** For a provider of samples: the candidate's items, and whether either side has one. */
  items?: { count: number; ids(): string[]; has(id: string): boolean; isFlawless(): boolean };
  /** Some of its rows have no id. */
  lacksIds?: boolean;
  /** A fingerprint of each sampled unit, for a provider whose sample can grow. */
  units?(): string[];
  warnings?: string[];
}

/** How many culprits are kept for each metric. */
export const CULPRITS_KEPT = 1_000;

/** A built-in provider with its code. */
export interface EvidenceProvider extends BuiltInProvider {
  /** Undefined if the candidate has nothing for it. */
  measure(evidence: Gathered, request: MeasureRequest): Measured | undefined;
  /** The count of a file that is 0 when the file holds no result. */
  resultCount: string;
  /** For a provider of plain rows: whether this row is one of its own. */
  accepts?(row: JsonObject): boolean;
  /** For a metric that reads the diff: whether a changed file is one that it should measure. */
  covers?(evidence: Gathered, path: string): boolean;
  /** The candidate's counts over all its files. */
  totals?(evidence: Gathered): Counts;
  /** The number of items in each slice. */
  sliceSizes?(evidence: Gathered, role: Role): Map<string, number>;
  /** The metrics that the candidate's files have no data for. */
  lacking?(evidence: Gathered): string[];
}

export const pooledOnly = (observations: Record<string, Observation>): Record<string, Series> =>
  mapValues(observations, pooledSeries);
