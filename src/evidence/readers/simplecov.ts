import { dig, isObject } from '../../core/json.js';
import { quote, quoteSome } from '../../core/text.js';
import type { Counts } from '../counts.js';
import type { DocumentFormat } from '../format.js';
import { addCoverage, coverageProvider } from '../providers/coverage.js';
import type { Reading } from '../reading.js';
import { asList, asNumber } from '../reading.js';
import { malformed } from '../result-file.js';
import { CoverageTable, mark } from '../tables/coverage.js';

/** SimpleCov's own `merge_timeout`: a run that is this much older than the last is left from before. */
const MERGE_SECONDS = 600;

const entriesOf = (value: unknown) => (isObject(value) ? Object.entries(value) : []);

function isSimpleCov(document: unknown): boolean {
  const runs = entriesOf(document);
  const isFile = ([, file]: [string, unknown]) => Array.isArray(dig(file, 'lines') ?? file);
  return (
    runs.length > 0 &&
    runs.every(([, run]) => isObject(dig(run, 'coverage')) && entriesOf(dig(run, 'coverage')).every(isFile))
  );
}

function readSimpleCov(document: unknown, reading: Reading): Counts {
  const table = new CoverageTable();
  const runs = entriesOf(document).map(([name, run]) => ({
    name,
    files: entriesOf(dig(run, 'coverage')),
    at: asNumber(dig(run, 'timestamp')),
  }));
  const latest = runs.reduce((most, { at = 0 }) => Math.max(most, at), 0);
  const old = runs.filter(({ at = latest }) => latest - at > MERGE_SECONDS);
  for (const [path, data] of runs.filter((run) => !old.includes(run)).flatMap(({ files }) => files)) {
    const file = table.file(path);
    for (const [at, hits] of asList(dig(data, 'lines') ?? data).entries()) {
      if (typeof hits === 'number') mark(file.lines, at + 1, hits > 0);
      else if (hits !== null && hits !== 'ignored')
        malformed(`${reading.name}: line ${at + 1} of ${quote(path)}`, 'its count is not a number or null.');
    }
    for (const [condition, branches] of entriesOf(dig(data, 'branches')))
      for (const [branch, hits] of entriesOf(branches)) mark(file.branches, condition + branch, Number(hits) > 0);
  }
  if (latest > 0) reading.ranAt((latest + 1) * 1000);
  if (old.length > 0)
    reading.warn(
      `${reading.name}: the run ${quoteSome(old.map(({ name }) => name))} is over ten minutes older than the last, so it was left out.`,
    );
  return addCoverage(reading, table);
}

export const simpleCov: DocumentFormat = {
  shape: 'document',
  name: 'simplecov',
  provider: coverageProvider.id,
  recognises: isSimpleCov,
  read: readSimpleCov,
};
