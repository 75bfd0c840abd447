import { posix } from 'node:path';
import type { Counts } from '../counts.js';
import type { StreamFormat } from '../format.js';
import { addCoverage, coverageProvider } from '../providers/coverage.js';
import type { Reading } from '../reading.js';
import { compareWithHeader } from '../reading.js';
import { malformed, type ResultFile } from '../result-file.js';
import type { FileCoverage } from '../tables/coverage.js';
import { CoverageTable, mark } from '../tables/coverage.js';
import { readXml, wholeNumber, xmlRoot } from './xml.js';

const MOST_BRANCHES_IN_A_LINE = 10_000;

/** Counters repeat at every level, so only the lines of source files count. */
async function readJacoco(input: ResultFile, reading: Reading): Promise<Counts> {
  const table = new CoverageTable();
  const stated: Record<string, number> = {};
  let folder = '';
  let file: FileCoverage | undefined;
  await readXml(input, {
    open(name, attributes, parents) {
      const count = (key: string) => wholeNumber(attributes[key] ?? '0', input.name, `the ${key} of a ${name}`);
      if (name === 'package') folder = attributes.name ?? '';
      else if (name === 'sourcefile')
        file = table.file(posix.join(folder, attributes.name ?? malformed(input.name, 'a sourcefile has no name.')));
      else if (name === 'line' && file) {
        const line = wholeNumber(attributes.nr, input.name, "a line's number");
        mark(file.lines, line, count('ci') > 0);
        // Branches have no identity, so of two reports the one that took more of them stands.
        for (let branch = 0; branch < Math.min(count('mb') + count('cb'), MOST_BRANCHES_IN_A_LINE); branch++)
          mark(file.branches, `${line},0,${branch}`, branch < count('cb'));
      } else if (
        name === 'counter' &&
        parents.length === 1 &&
        (attributes.type === 'LINE' || attributes.type === 'BRANCH')
      ) {
        const kind = attributes.type === 'LINE' ? 'lines' : 'branches';
        stated[`${kind}Found`] = count('missed') + count('covered');
        stated[`${kind}Hit`] = count('covered');
      }
    },
    close(name) {
      if (name === 'sourcefile') file = undefined;
    },
  });
  if (table.counts().linesFound === 0 && stated.linesFound !== 0)
    reading.partial('it has counters but no lines; compile with debug information, and write the whole XML report');
  else compareWithHeader(reading, table.counts(), stated);
  return addCoverage(reading, table, { style: 'jvm' });
}

export const jacoco: StreamFormat = {
  shape: 'stream',
  name: 'jacoco',
  provider: coverageProvider.id,
  recognises: (head) => xmlRoot(head) === 'report' && /JACOCO|<(sessioninfo|package|group|counter)\b/.test(head),
  read: readJacoco,
};
