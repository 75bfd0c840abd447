import { pipeline } from 'node:stream/promises';
import { CsvError, parse } from 'csv-parse';
import { parse as parseWhole } from 'csv-parse/sync';
import type { JsonObject } from '../../core/json.js';
import { LIMITS } from '../../core/limits.js';
import { firstRepeat } from '../../core/order.js';
import { quote } from '../../core/text.js';
import { malformed, type ResultFile } from '../result-file.js';

const OPTIONS = { relax_column_count: true, relax_quotes: true, trim: true, record_delimiter: ['\r\n', '\n', '\r'] };
const HEADER_WITHIN_LINES = 30;
const UNIT = /^[[(]?(|-+|ms|s|sec|\$|usd|%)[\])]?$/i;

export interface CsvLayout {
  delimiter: string;
  headerLine: number;
  /** How many columns the header names. */
  width: number;
  commaIsDecimal: boolean;
}

/** Finds the header below any title, and the separator: the split of an early line that names the most columns, one of them wanted. */
export function findTable(head: string, isHeader: (names: string[]) => boolean): CsvLayout | undefined {
  const candidates = head.split(/\r\n|\n|\r/, HEADER_WITHIN_LINES).flatMap((line, at) =>
    [',', ';', '\t', '|'].flatMap((delimiter) => {
      const names = parseWhole(line, { ...OPTIONS, delimiter, skip_records_with_error: true })[0] ?? [];
      const alone = names.length === 1 && !/[,;\t|]/.test(line);
      return (names.length > 1 || alone) && isHeader(names)
        ? [{ delimiter, headerLine: at + 1, width: names.filter(Boolean).length }]
        : [];
    }),
  );
  const best = candidates.find(({ width }) => width > 1) ?? candidates[0];
  return (
    best && {
      ...best,
      commaIsDecimal:
        best.delimiter !== ',' && /\d,\d/.test(head) && !/(^|[;\t|"])\d+\.(\d{1,2}|\d{4,})([;\t|"]|$)/m.test(head),
    }
  );
}

export async function readCsv(
  input: ResultFile,
  table: CsvLayout,
  visit: (row: JsonObject, line: number) => void,
): Promise<void> {
  let header: string[] | undefined;
  const parser = parse({
    ...OPTIONS,
    delimiter: table.delimiter,
    from_line: table.headerLine,
    max_record_size: LIMITS.lineBytes,
    on_record(cells: string[], { lines }) {
      if (!header) {
        header = cells;
        const repeated = firstRepeat(cells.filter(Boolean).map((name) => name.toLowerCase()));
        if (repeated) malformed(`${input.name} line ${lines}`, `two columns are named ${quote(repeated)}.`);
      } else if (cells.some(Boolean) && !header.every((name, at) => name === cells[at])) {
        if (cells.slice(header.length).some(Boolean)) {
          malformed(
            `${input.name} line ${lines}`,
            `${cells.length} cells under ${header.length} column names. Quote any cell that holds the separator, decimal commas too.`,
          );
        }
        if (
          header.length > 1 &&
          cells.filter(Boolean).length === 1 &&
          (cells.length === 1 || /^(total|sum|average|mean)\b|\s/i.test(cells[0] ?? ''))
        ) {
          malformed(
            `${input.name} line ${lines}`,
            'this line has one cell, so it is a note or was cut off. Remove it.',
          );
        }
        if (/^(grand )?(totals?|sum|average)$/i.test(cells[0] ?? ''))
          malformed(`${input.name} line ${lines}`, 'this is a totals row, not an item. Remove it.');
        if (cells.every((cell) => UNIT.test(cell)))
          malformed(
            `${input.name} line ${lines}`,
            'this row has only units or dashes, so it is not an item. Remove it.',
          );
        visit(Object.fromEntries(header.map((name, at) => [name, cells[at] ?? ''])), lines);
      }
      return null;
    },
  });
  await pipeline(input.text(), parser.resume()).catch((error: unknown) => {
    if (error instanceof CsvError)
      malformed(`${input.name} line ${String(error.lines)}`, `not valid CSV (${error.code}). Check its quotes.`);
    throw error;
  });
}
