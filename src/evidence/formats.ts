import { attempt, GatewrightError, refuse } from '../core/errors.js';
import { dig, isObject, type JsonObject } from '../core/json.js';
import { LIMITS } from '../core/limits.js';
import { readCobertura } from './readers/cobertura.js';
import { findTable, readCsv } from './readers/csv.js';
import { isCtrf, readCtrf } from './readers/ctrf.js';
import { isInspect, readInspect } from './readers/inspect.js';
import { readJunit } from './readers/junit.js';
import { isLcov, readLcov } from './readers/lcov.js';
import { isLmEvalSummary, readLmEvalSummary } from './readers/lm-eval.js';
import { isPromptfoo, readPromptfoo } from './readers/promptfoo.js';
import type { RowReader } from './readers/rows.js';
import { isSarif, readSarif } from './readers/sarif.js';
import { isInstanceList, isSwebench, readInstanceList, readSwebench } from './readers/swebench.js';
import type { Counts, Reading } from './reading.js';
import { malformed, parseJson, type Source } from './source.js';
import type { CoverageTable } from './tables/coverage.js';

export interface FileSummary {
  format: string;
  provider: string;
  counts: Counts;
}

/** How rows are understood depends on the gates that want them, so the caller decides. */
export interface RowRouting {
  isHeader(names: string[]): boolean;
  readerFor(first: JsonObject | undefined, csv?: { commaIsDecimal: boolean }): RowReader;
  addCoverage(table: CoverageTable): Counts;
}

const xmlRoot = (head: string) =>
  /^\s*(?:(?:<\?[^>]*>|<!--[\s\S]*?-->|<!DOCTYPE[^>[]*(?:\[[^\]]*\])?>)\s*)*<([\w:.-]+)/.exec(head)?.[1];

type StreamReader = (source: Source, reading: Reading, routing: RowRouting) => Promise<Counts>;
const coverage =
  (read: (source: Source, reading: Reading) => Promise<CoverageTable>): StreamReader =>
  async (source, reading, routing) =>
    routing.addCoverage(await read(source, reading));

const STREAMED: { format: string; provider: string; recognises(head: string): boolean; read: StreamReader }[] = [
  {
    format: 'junit',
    provider: 'tests/v1',
    recognises: (head) => /^test(suites?|case)$/.test(xmlRoot(head) ?? ''),
    read: readJunit,
  },
  {
    format: 'cobertura',
    provider: 'coverage/v1',
    recognises: (head) => xmlRoot(head) === 'coverage',
    read: coverage(readCobertura),
  },
  { format: 'lcov', provider: 'coverage/v1', recognises: isLcov, read: coverage(readLcov) },
  { format: 'swebench', provider: 'evals/v1', recognises: isInstanceList, read: readInstanceList },
];

const DOCUMENTS = [
  { format: 'sarif', provider: 'findings/v1', recognises: isSarif, read: readSarif },
  { format: 'ctrf', provider: 'tests/v1', recognises: isCtrf, read: readCtrf },
  { format: 'inspect', provider: 'evals/v1', recognises: isInspect, read: readInspect },
  { format: 'promptfoo', provider: 'evals/v1', recognises: isPromptfoo, read: readPromptfoo },
  { format: 'swebench', provider: 'evals/v1', recognises: isSwebench, read: readSwebench },
  { format: 'lm-eval', provider: 'evals/v1', recognises: isLmEvalSummary, read: readLmEvalSummary },
];

const isOwnRecord = (row: JsonObject) =>
  row.actionAuthorization !== undefined ||
  row.payloadType !== undefined ||
  String(row.format).startsWith('gatewright.');

async function readRows(
  source: Source,
  routing: RowRouting,
  format: 'jsonl' | 'json' | 'csv',
  each: (visit: (row: unknown, place: number) => void) => Promise<void> | void,
  csv?: { commaIsDecimal: boolean },
): Promise<FileSummary> {
  let reader: RowReader | undefined;
  await each((row, place) => {
    try {
      if (!isObject(row)) refuse('evidence-invalid', 'a row must be a JSON object.');
      if (!reader && isOwnRecord(row))
        refuse('not-evidence', 'this is a report, not a result file. A report is never evidence.');
      reader ??= routing.readerFor(row, csv);
      reader.add(row);
    } catch (error) {
      if (!(error instanceof GatewrightError)) throw error;
      refuse(error.code, `${source.name} ${format === 'json' ? 'row' : 'line'} ${place}: ${error.message}`);
    }
  });
  reader ??= routing.readerFor(undefined);
  return { format: reader.format ?? format, provider: reader.provider, counts: reader.end() };
}

/** JSON Lines has a whole object on its first line, and more after it. */
async function isJsonLines(source: Source): Promise<boolean> {
  const twoLines = /^\s*(\{[^\n]*)\n\s*\S/;
  if (!/^\s*\{/.test(source.head)) return false;
  let checked = 0;
  await source.extendHead(() => {
    if (source.head.length < checked * 2) return false;
    checked = source.head.length;
    return checked > LIMITS.lineBytes || twoLines.test(source.head);
  });
  const first = twoLines.exec(source.head)?.[1];
  return (
    first !== undefined &&
    (/\n\s*\{.*\}\s*(\n|$)/y.test(source.head.slice(source.head.indexOf(first) + first.length)) ||
      !(attempt(() => parseJson(first, '', 1)) instanceof GatewrightError))
  );
}

async function readJson(source: Source, reading: Reading, routing: RowRouting): Promise<FileSummary> {
  if (await isJsonLines(source)) {
    return readRows(source, routing, 'jsonl', (visit) =>
      source.lines((line, number) => {
        if (line.charCodeAt(0) === 0x7b || line.trim() !== '') visit(parseJson(line, source.name, number), number);
      }),
    );
  }
  const document = await source.json();
  const known = DOCUMENTS.find(({ recognises }) => recognises(document));
  if (known) return { format: known.format, provider: known.provider, counts: known.read(document, reading) };
  const wrapped =
    isObject(document) && !isOwnRecord(document)
      ? ['results', 'rows', 'items', 'samples', 'records', 'data'].map((key) => dig(document, key))
      : [];
  const rows: unknown[] = [document, ...wrapped].find(Array.isArray) ?? [document];
  return readRows(source, routing, 'json', (visit) => {
    for (const [at, row] of rows.entries()) visit(row, at + 1);
  });
}

/** Recognises a file's format from its content, and reads it to the end. */
export async function readResultFile(source: Source, reading: Reading, routing: RowRouting): Promise<FileSummary> {
  const { head, name } = source;
  const streamed = STREAMED.find(({ recognises }) => recognises(head));
  if (streamed)
    return {
      format: streamed.format,
      provider: streamed.provider,
      counts: await streamed.read(source, reading, routing),
    };
  if (/^\s*(\{|\[\s*[[{\]])/.test(head)) return readJson(source, reading, routing);
  if (head.trim() === '') {
    reading.partial('it is empty');
    return readRows(source, routing, 'jsonl', (visit) =>
      source.lines((line, number) => line.trim() && visit(parseJson(line, name, number), number)),
    );
  }
  if (/^\s*</.test(head)) malformed(name, 'this XML is neither JUnit nor Cobertura.');
  const table = findTable(head, routing.isHeader);
  if (table) return readRows(source, routing, 'csv', (visit) => readCsv(source, table, visit), table);
  return refuse(
    'format-unknown',
    `${name} is not JUnit, CTRF, LCOV, Cobertura, SARIF or eval results. For CSV, no header in its first lines has a verdict or score column; name one in columns.passed or columns.score.`,
  );
}
