import type { JsonObject } from '../../core/json.js';
import type { Counts } from '../reading.js';

/** Takes the rows of one JSONL, JSON array or CSV file. A refusal that it throws gets the row's place put before it. */
export interface RowReader {
  format?: string;
  provider: string;
  add(row: JsonObject): void;
  end(): Counts;
}
