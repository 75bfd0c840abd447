import type { Counts } from '../counts.js';
import type { StreamFormat } from '../format.js';
import { coverageProvider, coverageTables } from '../providers/coverage.js';
import { compareWithHeader, type Reading } from '../reading.js';
import { malformed, type Source } from '../source.js';
import { CoverageTable, mark } from '../tables/coverage.js';
import { readXml, wholeNumber, xmlRoot } from './xml.js';

const MAX_BRANCHES_IN_A_LINE = 10_000;

async function readCobertura(source: Source, reading: Reading): Promise<Counts> {
  const table = new CoverageTable();
  const roots: string[] = [];
  let stated = {};
  let file: ReturnType<CoverageTable['file']> | undefined;
  await readXml(source, {
    open(name, attributes, parents) {
      if (parents.length === 0)
        stated = { linesFound: Number(attributes['lines-valid']), linesHit: Number(attributes['lines-covered']) };
      else if (name === 'project') malformed(source.name, 'this is Clover XML. Have the tool write Cobertura or LCOV.');
      else if (name === 'class')
        file = table.file(attributes.filename ?? malformed(source.name, 'a class has no filename.'), roots);
      // The lines under a method repeat those of its class.
      else if (name === 'line' && file && parents.at(-2) === 'class') {
        const line = wholeNumber(attributes.number, source.name, "a line's number");
        mark(file.lines, line, wholeNumber(attributes.hits, source.name, `the hits of line ${line}`) > 0);
        const [, taken = 0, found = 0] = (/\((\d+)\/(\d+)\)/.exec(attributes['condition-coverage'] ?? '') ?? []).map(
          Number,
        );
        for (let branch = 0; branch < Math.min(found, MAX_BRANCHES_IN_A_LINE); branch++)
          mark(file.branches, `${line},0,${branch}`, branch < taken);
      }
    },
    close(name) {
      if (name === 'class') file = undefined;
    },
    textOf: ['source'],
    text: (text) => roots.push(text),
  });
  compareWithHeader(reading, table.counts(), stated);
  reading.table(coverageTables).merge(table, reading.repositoryPath);
  return table.counts();
}

export const cobertura: StreamFormat = {
  shape: 'stream',
  name: 'cobertura',
  provider: coverageProvider.id,
  recognises: (head) => xmlRoot(head) === 'coverage',
  read: readCobertura,
};
