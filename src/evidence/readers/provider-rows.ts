import { refuse } from '../../core/errors.js';
import type { JsonObject } from '../../core/json.js';
import { checkShape, mapValues } from '../../core/json.js';
import { LIMITS } from '../../core/limits.js';
import { PLAIN_ROWS } from '../../verdict/evaluation.js';
import type { RowFormat, RowReader } from '../format.js';
import { evalsProvider } from '../providers/evals.js';
import { PROVIDERS } from '../providers/index.js';
import type { Reading } from '../reading.js';
import { boundedId } from '../tables/items.js';
import { looseName, numberOf } from './cells.js';
import { namesAnOutcome } from './eval-rows.js';

// Plain rows for the providers that compute their metrics from rows alone: five of AIWG's, the held-out one and those
// of bundles. Replies call this format "records".

const MARK_COLUMNS = ['event', 'candidate', 'value', 'probability', 'truelevel', 'observed', 'population'];
const TEXT_COLUMNS = ['id', 'item', 'slice', 'metric', 'expiresAt'];

/** CSV has only text, and these providers take numbers and booleans. */
function typedCell(cell: unknown, name: string): unknown {
  if (cell === '') return undefined;
  if (typeof cell !== 'string' || TEXT_COLUMNS.includes(name)) return cell;
  if (/^(true|false)$/i.test(cell)) return cell.toLowerCase() === 'true';
  return /^-?\d+([.,]\d+)?(e-?\d+)?$/i.test(cell) ? numberOf(cell, name) : cell;
}

const builtInTakers = ({ bundleProviders }: Reading) =>
  PROVIDERS.filter(({ id, accepts }) => accepts && !bundleProviders.includes(id));

/** The providers that should get a file that starts with this row. None means that it holds eval results. */
function takersOf(first: JsonObject, reading: Reading): readonly string[] {
  const { wanted, columns, bundleProviders, intendedFor } = reading;
  const builtIn = builtInTakers(reading);
  if (intendedFor)
    return builtIn.some(({ id }) => id === intendedFor) || bundleProviders.includes(intendedFor) ? [intendedFor] : [];
  const isWanted = (id: string) => wanted?.includes(id) ?? true;
  const looksLikeEvals =
    columns.passed !== undefined || columns.score !== undefined || namesAnOutcome(Object.keys(first), columns);
  if (looksLikeEvals && isWanted(evalsProvider.id) && !('expiresAt' in first)) return [];
  const candidates = builtIn.filter(({ id }) => isWanted(id));
  const accepting = candidates.filter((provider) => provider.accepts?.(first));
  if (accepting.length === 0) return bundleProviders;
  return [...new Set([...accepting, ...candidates])].map(({ id }) => id);
}

function rowReader(takers: readonly string[], reading: Reading, fromCsv: boolean): RowReader {
  const builtIn = new Map(builtInTakers(reading).map((provider) => [provider.id, provider]));
  let rows = 0;
  return {
    format: PLAIN_ROWS,
    provider: takers[0] ?? '',
    add(cells) {
      const row = fromCsv ? mapValues(cells, typedCell) : cells;
      checkShape(row, 'the record');
      if (typeof row.id === 'string') boundedId(row.id);
      const accepting = takers.filter((id) => builtIn.get(id)?.accepts?.(row) ?? true);
      if (accepting.length === 0) refuse('evidence-invalid', `this is not a record of ${takers[0]}.`);
      for (const id of accepting) {
        const most = builtIn.has(id) ? LIMITS.providerRecords : LIMITS.bundleRecords;
        if (reading.rowsFor(id).push(row) > most) refuse('too-large', `${id} takes at most ${most} records.`);
      }
      rows++;
    },
    end: () => ({ records: rows }),
  };
}

export const providerRows: RowFormat = {
  shape: 'rows',
  isHeader: (names, { bundleProviders }) =>
    names.length > 1 && (bundleProviders.length > 0 || names.some((name) => MARK_COLUMNS.includes(looseName(name)))),
  open(first, reading, csv) {
    const takers = first ? takersOf(first, reading) : [];
    if (takers.length === 0) return undefined;
    if (reading.role === 'baseline') refuse('evidence-invalid', `${takers[0]} takes no baseline.`);
    const [main = '', ...others] = takers;
    return rowReader([main, ...others.filter(reading.mayFeed)], reading, csv !== undefined);
  },
};
