import { attempt, GatewrightError, refuse } from '../core/errors.js';
import { dig, isObject, type JsonObject } from '../core/json.js';
import { formatBytes, LIMITS } from '../core/limits.js';
import type { Counts } from './counts.js';
import type { Dialect, Format, RowReader } from './format.js';
import { FORMATS } from './formats.js';
import { evalsProvider } from './providers/evals.js';
import { PROVIDERS } from './providers/index.js';
import { numbersProvider, readNumbers } from './providers/numbers.js';
import { findTable, readCsv } from './readers/csv.js';
import { refuseForeign } from './readers/foreign.js';
import { inspectArchive } from './readers/inspect-archive.js';
import type { Reading } from './reading.js';
import { malformed, parseJson, type ResultFile } from './result-file.js';

export interface FileSummary {
  format: string;
  provider: string;
  counts: Counts;
}

const isOwnRecord = (row: JsonObject) =>
  row.actionAuthorization !== undefined ||
  row.payloadType !== undefined ||
  String(row.format).startsWith('gatewright.');

/** The formats of one shape, less those whose provider has yielded its id to a bundle's. */
function formatsOf<Shape extends Format['shape']>(shape: Shape, { bundleProviders }: Reading) {
  return FORMATS.filter(
    (format): format is Extract<Format, { shape: Shape }> =>
      format.shape === shape && !('provider' in format && bundleProviders.includes(format.provider)),
  );
}

/** Gives back a format or a reader whose provider the file may feed. */
function admitted<T extends { provider: string }>(format: T, { mayFeed }: Reading): T {
  return mayFeed(format.provider)
    ? format
    : refuse('evidence-fixed', `it holds results for ${format.provider}, which does not name its command.`);
}

function openRows(first: JsonObject | undefined, reading: Reading, csv: Dialect | undefined): RowReader {
  for (const format of formatsOf('rows', reading)) {
    const reader = format.open(first, reading, csv);
    if (reader) return first ? admitted(reader, reading) : reader;
  }
  return refuse('format-unknown', 'these rows are of no known format.');
}

async function readRows(
  reading: Reading,
  container: 'jsonl' | 'json' | 'csv',
  each: (visit: (row: unknown, place: number) => void) => Promise<void> | void,
  csv?: Dialect,
): Promise<FileSummary> {
  let reader: RowReader | undefined;
  await each((row, place) => {
    try {
      if (!isObject(row)) refuse('evidence-invalid', 'a row must be a JSON object.');
      if (!reader && isOwnRecord(row))
        refuse('not-evidence', 'this is a report, not a result file. A report is never evidence.');
      reader ??= openRows(row, reading, csv);
      reader.add(row);
    } catch (error) {
      if (!(error instanceof GatewrightError)) throw error;
      refuse(error.code, `${reading.name} ${container === 'json' ? 'row' : 'line'} ${place}: ${error.message}`);
    }
  });
  reader ??= openRows(undefined, reading, csv);
  return { format: reader.format ?? container, provider: reader.provider, counts: reader.end() };
}

/** JSON Lines has a whole object on its first line, and more after it. */
async function isJsonLines(input: ResultFile): Promise<boolean> {
  const twoLines = /^\s*(\{[^\n]*)\n\s*\S/;
  if (!/^\s*\{/.test(input.head)) return false;
  let checked = 0;
  await input.extendHead(() => {
    if (input.head.length < checked * 2) return false;
    checked = input.head.length;
    return checked > LIMITS.lineBytes || twoLines.test(input.head);
  });
  const first = twoLines.exec(input.head)?.[1];
  return (
    first !== undefined &&
    (/\n\s*\{.*\}\s*(\n|$)/y.test(input.head.slice(input.head.indexOf(first) + first.length)) ||
      !(attempt(() => parseJson(first, '', 1)) instanceof GatewrightError))
  );
}

async function readJson(input: ResultFile, reading: Reading): Promise<FileSummary> {
  if (await isJsonLines(input)) {
    if (input.head.includes('"event"')) refuseForeign(input, reading);
    return readRows(reading, 'jsonl', (visit) =>
      input.lines((line, number) => {
        if (line.charCodeAt(0) === 0x7b || line.trim() !== '') visit(parseJson(line, input.name, number), number);
      }),
    );
  }
  const document = await input.json();
  const known = formatsOf('document', reading).find(({ recognises }) => recognises(document));
  if (known)
    return { format: known.name, provider: known.provider, counts: admitted(known, reading).read(document, reading) };
  refuseForeign(input, reading);
  const wrapped =
    isObject(document) && !isOwnRecord(document)
      ? ['results', 'rows', 'items', 'samples', 'records', 'data'].map((key) => dig(document, key))
      : [];
  const rows: unknown[] = [document, ...wrapped].find(Array.isArray) ?? [document];
  if (rows[0] === document && input.length > LIMITS.lineBytes)
    refuse('too-large', `${input.name} is one row, and longer than ${formatBytes(LIMITS.lineBytes)}.`);
  // One object of another tool's could pass for one eval row, and its failures would go unseen.
  const { intendedFor, wanted } = reading;
  if (
    rows[0] === document &&
    PROVIDERS.some(({ id, pooledOnly }) => id === intendedFor && pooledOnly) &&
    !wanted?.includes(evalsProvider.id)
  )
    refuse('format-unknown', `${input.name} is JSON, but of no format that ${intendedFor} reads.`);
  return readRows(reading, 'json', (visit) => {
    for (const [at, row] of rows.entries()) visit(row, at + 1);
  });
}

/** Recognises a file's format from its content, and reads it to the end. */
export async function readResultFile(input: ResultFile, reading: Reading): Promise<FileSummary> {
  const { head, name } = input;
  if (input.archive)
    return {
      format: inspectArchive.name,
      provider: inspectArchive.provider,
      counts: await admitted(inspectArchive, reading).read(input.archive, reading),
    };
  if (reading.values.length > 0)
    return {
      format: 'json',
      provider: admitted({ provider: numbersProvider.id }, reading).provider,
      counts: readNumbers(await input.json(), reading),
    };
  const streamed = formatsOf('stream', reading).find(({ recognises }) => recognises(head));
  if (streamed)
    return {
      format: streamed.name,
      provider: streamed.provider,
      counts: await admitted(streamed, reading).read(input, reading),
    };
  if (/^\s*(\{|\[\s*[[{\]])/.test(head)) return readJson(input, reading);
  if (head.trim() === '') {
    reading.partial('it is empty');
    return readRows(reading, 'jsonl', (visit) =>
      input.lines((line, number) => line.trim() && visit(parseJson(line, name, number), number)),
    );
  }
  const table = /^\s*</.test(head)
    ? undefined
    : findTable(head, (names) => formatsOf('rows', reading).some((format) => format.isHeader?.(names, reading)));
  // A line of a runner's text, such as "PASS", could pass for a header. Cells below a real one may quote such text.
  if (!table || table.width === 1 || table.headerLine > 1)
    refuseForeign(
      { name, head: table && table.width > 1 ? head.split('\n', table.headerLine).join('\n') : head },
      reading,
    );
  if (/^\s*</.test(head)) malformed(name, 'this XML is not JUnit, TRX, Cobertura, JaCoCo, Checkstyle or PIT.');
  if (table) return readRows(reading, 'csv', (visit) => readCsv(input, table, visit), table);
  return refuse(
    'format-unknown',
    `${name} is in no known format of tests, coverage, findings or eval results. For CSV, no header in its first lines has a verdict or score column; name one in columns.passed or columns.score.`,
  );
}
