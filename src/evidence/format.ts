import type { JsonObject } from '../core/json.js';
import type { Counts } from './counts.js';
import type { Reading } from './reading.js';
import type { ResultFile } from './result-file.js';

/** A format that is known by the start of its file, and is read as a stream. */
export interface StreamFormat {
  shape: 'stream';
  name: string;
  provider: string;
  recognises(head: string): boolean;
  read(input: ResultFile, reading: Reading): Promise<Counts>;
}

/** A format that is one JSON value. */
export interface DocumentFormat {
  shape: 'document';
  name: string;
  provider: string;
  recognises(document: unknown): boolean;
  read(document: unknown, reading: Reading): Counts;
}

/** How a CSV file writes its cells. */
export interface Dialect {
  commaIsDecimal: boolean;
}

/** Takes the rows of one file. A refusal that it throws gets the row's place put before it. */
export interface RowReader {
  /** By default a file's format is that of its container: jsonl, json or csv. */
  format?: string;
  provider: string;
  add(row: JsonObject): void;
  end(): Counts;
}

/** A format of rows, in JSONL, a JSON array or CSV. */
export interface RowFormat {
  shape: 'rows';
  /** Whether a line of CSV with these cells is its header. */
  isHeader?(names: string[], reading: Reading): boolean;
  /** A reader if the file's first row is of this format. An empty file has no first row. */
  open(first: JsonObject | undefined, reading: Reading, csv: Dialect | undefined): RowReader | undefined;
}

export type Format = StreamFormat | DocumentFormat | RowFormat;

/** Recognises what a runner prints by a line of it, which may follow a banner. JSON, XML and CSV may only quote such a line. */
export const printing =
  (line: RegExp) =>
  (head: string): boolean =>
    !/^\s*([{[<]|"?[\w ]+"?[,;\t]"?\w)/.test(head) && line.test(head);
