import { refuse } from '../core/errors.js';
import { checkShape, type JsonObject, mapValues } from '../core/json.js';
import { LIMITS } from '../core/limits.js';
import type { Columns } from '../policy/columns.js';
import type { EvidenceFile } from '../verdict/evaluation.js';
import { type RowRouting, readResultFile } from './formats.js';
import { looseName, numberOf } from './readers/cells.js';
import { evalRowReader, namesAnOutcome } from './readers/eval-rows.js';
import { isLmEvalRow, lmEvalReader } from './readers/lm-eval.js';
import { isPromptfooRow, promptfooReader } from './readers/promptfoo.js';
import type { RowReader } from './readers/rows.js';
import type { Reading, Side } from './reading.js';
import { RECORD_PROVIDERS } from './row-provider.js';
import { Source } from './source.js';
import { CoverageTable, type PathMapper } from './tables/coverage.js';
import { ItemNames, ItemSide } from './tables/items.js';
import { TestTable } from './tables/tests.js';

export interface EvidenceInput extends Pick<EvidenceFile, 'path' | 'role' | 'origin'> {
  bytes: AsyncIterable<Uint8Array>;
  /** The provider that the policy names the file for. */
  intendedFor?: string | undefined;
}

export interface CollectionOptions {
  columns: Columns;
  /** The providers that gates read. Undefined when only looking. */
  wanted?: readonly string[];
  bundleProviders?: readonly string[];
  repositoryPath?: PathMapper;
}

const RECORD_COLUMNS = ['event', 'candidate', 'value', 'probability', 'truelevel', 'observed', 'population'];
const TEXT_COLUMNS = ['id', 'item', 'slice', 'metric', 'expiresAt'];

/** CSV has only text, and record providers take numbers and booleans. */
function typedCells(row: JsonObject): JsonObject {
  return mapValues(row, (cell, name) => {
    if (typeof cell !== 'string' || (TEXT_COLUMNS.includes(name) && cell !== '')) return cell;
    if (/^(true|false)$/i.test(cell)) return cell.toLowerCase() === 'true';
    return cell === '' ? undefined : /^-?\d+([.,]\d+)?(e-?\d+)?$/i.test(cell) ? numberOf(cell, name) : cell;
  });
}

/** The result files of one call, merged by provider. */
export class Collection {
  readonly files: EvidenceFile[] = [];
  readonly warnings: string[] = [];
  readonly partial: string[] = [];
  readonly ambiguities: string[] = [];
  readonly records = new Map<string, JsonObject[]>();
  readonly candidate: Side;
  readonly baseline: Side;

  constructor(readonly options: CollectionOptions) {
    const names = new ItemNames();
    const side = (role: string): Side => ({
      tests: new TestTable(),
      coverage: new CoverageTable(),
      findings: {},
      items: new ItemSide(names, role),
    });
    this.candidate = side('candidate');
    this.baseline = side('baseline');
  }

  has(provider: string, role: EvidenceFile['role']): boolean {
    return this.files.some((file) => file.provider === provider && file.role === role);
  }

  async read({ path, role, origin, bytes, intendedFor }: EvidenceInput): Promise<EvidenceFile> {
    const source = await Source.open(path, bytes);
    const reading: Reading = {
      name: source.name,
      side: this[role],
      columns: this.options.columns,
      warn: (message) => this.warnings.push(message),
      partial: (reason) => this.partial.push(`${source.name}: ${reason}`),
      ambiguous: (message) => this.ambiguities.push(message),
    };
    reading.side.items.beginFile();
    const summary = await readResultFile(source, reading, this.#routing(reading, { path, role, intendedFor })).finally(
      () => source.close(),
    );
    const file = { path, role, ...summary, digest: source.digest(), origin };
    this.files.push(file);
    return file;
  }

  /** The record providers that should get a file that starts with this row. None means that it holds eval rows. */
  #takers(first: JsonObject, intendedFor: string | undefined): string[] {
    const { wanted, columns, bundleProviders = [] } = this.options;
    if (intendedFor)
      return intendedFor in RECORD_PROVIDERS || bundleProviders.includes(intendedFor) ? [intendedFor] : [];
    const looksLikeEvals =
      columns.passed !== undefined || columns.score !== undefined || namesAnOutcome(Object.keys(first), columns);
    if (looksLikeEvals && (wanted?.includes('evals/v1') ?? true) && !('expiresAt' in first)) return [];
    const candidates = Object.entries(RECORD_PROVIDERS).filter(([id]) => wanted?.includes(id) ?? true);
    const accepting = candidates.filter(([, provider]) => provider.accepts(first)).map(([id]) => id);
    if (accepting.length === 0) return [...bundleProviders];
    return wanted
      ? [...new Set([...accepting, ...candidates.map(([id]) => id)])]
      : [...accepting, ...candidates.map(([id]) => id)];
  }

  #recordReader(takers: readonly string[], fromCsv: boolean): RowReader {
    let records = 0;
    return {
      format: 'records',
      provider: takers[0] ?? '',
      add: (cells) => {
        const row = fromCsv ? typedCells(cells) : cells;
        checkShape(row, 'the record');
        const accepting = new Set(takers.filter((id) => RECORD_PROVIDERS[id]?.accepts(row) ?? true));
        if (accepting.size === 0) refuse('evidence-invalid', `this is not a record of ${takers[0]}.`);
        for (const id of accepting) {
          const list = this.records.get(id) ?? [];
          const most = id in RECORD_PROVIDERS ? LIMITS.providerRecords : LIMITS.bundleRecords;
          if (list.push(row) > most) refuse('too-large', `${id} takes at most ${most} records.`);
          this.records.set(id, list);
        }
        records++;
      },
      end: () => ({ records }),
    };
  }

  #routing(reading: Reading, { path: report, role, intendedFor }: Omit<EvidenceInput, 'bytes' | 'origin'>): RowRouting {
    const anyHeader = Boolean(this.options.bundleProviders?.length);
    return {
      isHeader: (names) =>
        namesAnOutcome(names, reading.columns) ||
        (names.length > 1 && (anyHeader || names.some((name) => RECORD_COLUMNS.includes(looseName(name))))),
      readerFor: (first, csv) => {
        if (isPromptfooRow(first)) return promptfooReader(reading);
        if (isLmEvalRow(first)) return lmEvalReader(reading);
        const takers = first ? this.#takers(first, intendedFor) : [];
        if (takers.length === 0) return evalRowReader(reading, csv?.commaIsDecimal ?? false);
        if (role === 'baseline') refuse('evidence-invalid', `${takers[0]} takes no baseline.`);
        return this.#recordReader(takers, csv !== undefined);
      },
      addCoverage: (table) => {
        reading.side.coverage.merge(table, (path, roots) => this.options.repositoryPath?.(path, roots, report) ?? path);
        return table.counts();
      },
    };
  }
}
