import { posix } from 'node:path';
import { exactMatcher, tidyPattern } from '../core/globs.js';
import type { JsonObject } from '../core/json.js';
import { quoteSome, withoutRoot } from '../core/text.js';
import type { Columns } from '../packs/columns.js';
import type { EvidenceFile } from '../verdict/evaluation.js';
import type { Gathered, Role, Table, Tables } from './provider.js';
import { numbersProvider } from './providers/numbers.js';
import { readResultFile } from './read-file.js';
import type { Reading } from './reading.js';
import { ResultFile } from './result-file.js';
import { NO_SECRETS, type Redactor } from './secrets.js';
import type { PathMapper } from './tables/report-paths.js';
import { normalisePath } from './tables/report-paths.js';
import { lostShards } from './tables/shards.js';

export interface EvidenceInput extends Pick<EvidenceFile, 'path' | 'role' | 'origin'> {
  bytes: AsyncIterable<Uint8Array>;
  /** The provider that the policy names the file for. */
  intendedFor?: string | undefined;
  /** Whether the file may feed a provider. One that may not is refused before any of it is taken in. */
  mayFeed?: ((provider: string) => boolean) | undefined;
}

export interface CollectionOptions {
  columns: Columns;
  /** The providers that gates read. Undefined when only looking. */
  wanted?: readonly string[];
  bundleProviders?: readonly string[];
  repositoryPath?: PathMapper | undefined;
  /** The folder that the tests ran in. */
  root?: string;
  redactor?: Redactor | undefined;
  values?: Gathered['values'] | undefined;
}

const HOUR_MS = 3_600_000;

/** A time without a zone may be that of the zone furthest west. Many runners also drop the fraction of a second. */
function latestReadingOf(timestamp: string | number | undefined): number {
  if (typeof timestamp !== 'string') return timestamp ?? Number.NaN;
  const zoned = /(Z|GMT|UTC|[+-]\d\d:?\d\d)$/i.test(timestamp);
  return (zoned ? Date.parse(timestamp) : Date.parse(`${timestamp}Z`) + 12 * HOUR_MS) + 1_000;
}

/** The result files of one call, merged by provider. */
export class Collection implements Gathered {
  readonly files: EvidenceFile[] = [];
  readonly warnings: string[] = [];
  readonly partial: string[] = [];
  /** By path, the latest moment at which a candidate's own timestamps let its run have been. */
  readonly ranAt = new Map<string, number>();
  readonly ambiguities: string[] = [];
  /** Plain rows, by the provider that takes them. */
  readonly rows = new Map<string, JsonObject[]>();
  readonly #tables = new Map<Tables<Table>, Record<Role, Table>>();

  constructor(readonly options: CollectionOptions) {}

  get columns(): Columns {
    return this.options.columns;
  }

  /** Why the runs behind the candidate's files are incomplete, one of a numbered set of shards being absent included. */
  incomplete(): string[] {
    return [
      ...this.partial,
      ...lostShards(this.files.filter(({ role }) => role === 'candidate').map(({ path }) => path)),
    ];
  }

  get values(): Gathered['values'] {
    return this.options.values ?? {};
  }

  /** A pinned baseline stands for the value's file of its own name, or for the only file that there is. */
  #valuesIn({ path, role, intendedFor }: EvidenceInput): Reading['values'] {
    const all = Object.entries(this.values);
    const exact = all.filter(([, { file }]) => exactMatcher([tidyPattern(file)])(path));
    if (exact.length > 0 || role === 'candidate' || intendedFor !== numbersProvider.id) return exact;
    const namesakes = all.filter(([, { file }]) => posix.basename(file) === posix.basename(path));
    return new Set(all.map(([, { file }]) => file)).size === 1 ? all : namesakes;
  }

  has(provider: string, role: Role): boolean {
    return this.files.some((file) => file.provider === provider && file.role === role);
  }

  tables<T extends Table>(kind: Tables<T>): Record<Role, T> {
    if (!this.#tables.has(kind)) this.#tables.set(kind, kind());
    // Each kind is the key of what it made.
    return this.#tables.get(kind) as Record<Role, T>;
  }

  rowsFor(provider: string): readonly JsonObject[] | undefined {
    return this.rows.get(provider);
  }

  async read(input: EvidenceInput): Promise<EvidenceFile> {
    const { path, role, origin, bytes } = input;
    const opened = await ResultFile.open(path, bytes);
    const summary = await readResultFile(opened, this.#readingOf(opened.name, input)).finally(() => opened.close());
    const file = { path, role, ...summary, digest: opened.digest(), origin };
    this.files.push(file);
    return file;
  }

  #readingOf(name: string, input: EvidenceInput): Reading {
    const { path: report, role, origin, intendedFor, mayFeed = () => true } = input;
    const { columns, wanted, bundleProviders = [], repositoryPath, redactor = NO_SECRETS } = this.options;
    const begun = new Set<Table>();
    return {
      path: report,
      name,
      role,
      values: this.#valuesIn(input),
      columns,
      wanted,
      intendedFor,
      mayFeed,
      bundleProviders,
      table: (kind, side = role) => {
        const table = this.tables(kind)[side];
        if (!begun.has(table)) table.beginFile?.(redactor);
        begun.add(table);
        return table;
      },
      locate: (paths, hints = {}) => {
        const found = repositoryPath?.([...new Set(paths.map(normalisePath))], hints, report);
        const doubtful = [...(found ?? [])].filter(([, files]) => files.length > 1).map(([path]) => path);
        if (doubtful.length > 0)
          this.warnings.push(
            `${name}: ${quoteSome(doubtful)} could be more than one file here, so it counts for none. Have the tool write paths from the root of the repository.`,
          );
        return (path) => {
          const files = found ? (found.get(normalisePath(path)) ?? []) : [normalisePath(path)];
          return files.length === 1 ? files[0] : undefined;
        };
      },
      rowsFor: (provider) => {
        const rows = this.rows.get(provider) ?? [];
        this.rows.set(provider, rows);
        return rows;
      },
      localise: (text) => redactor.name(withoutRoot(text, this.options.root)),
      ranAt: (timestamp) => {
        const time = latestReadingOf(timestamp);
        if (role === 'candidate' && time > (this.ranAt.get(report) ?? 0)) this.ranAt.set(report, time);
      },
      warn: (message) => this.warnings.push(message),
      partial: (reason) => origin === 'base-run' || this.partial.push(`${name}: ${reason}`),
      ambiguous: (message) => this.ambiguities.push(message),
    };
  }
}
