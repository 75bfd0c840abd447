import type { Counts } from '../counts.js';
import type { StreamFormat } from '../format.js';
import { addCoverage, coverageProvider } from '../providers/coverage.js';
import { compareWithHeader, type Reading } from '../reading.js';
import { malformed, type ResultFile } from '../result-file.js';
import { CoverageTable, mark } from '../tables/coverage.js';
import { readXml, wholeNumber, xmlRoot } from './xml.js';

const MAX_BRANCHES_IN_A_LINE = 10_000;

async function readCobertura(input: ResultFile, reading: Reading): Promise<Counts> {
  const table = new CoverageTable();
  const roots: string[] = [];
  let stated = {};
  let path = '';
  /** The open class's lines: those that it lists itself, and those under its methods. */
  let listed: Record<'own' | 'methods', CoverageTable> | undefined;
  await readXml(input, {
    open(name, attributes, parents) {
      if (parents.length === 0)
        stated = { linesFound: Number(attributes['lines-valid']), linesHit: Number(attributes['lines-covered']) };
      else if (name === 'class') {
        path = attributes.filename ?? malformed(input.name, 'a class has no filename.');
        listed = { own: new CoverageTable(), methods: new CoverageTable() };
      } else if (name === 'line' && listed) {
        const file = listed[parents.at(-2) === 'class' ? 'own' : 'methods'].file(path);
        const line = wholeNumber(attributes.number, input.name, "a line's number");
        mark(file.lines, line, wholeNumber(attributes.hits, input.name, `the hits of line ${line}`) > 0);
        const [, taken = 0, found = 0] = (/\((\d+)\/(\d+)\)/.exec(attributes['condition-coverage'] ?? '') ?? []).map(
          Number,
        );
        for (let branch = 0; branch < Math.min(found, MAX_BRANCHES_IN_A_LINE); branch++)
          mark(file.branches, `${line},0,${branch}`, branch < taken);
      }
    },
    close(name) {
      if (name !== 'class' || !listed) return;
      // The lines under methods only repeat or name those of the class, unless it has none.
      table.merge(listed.own.files.size > 0 ? listed.own : listed.methods).file(path);
      listed = undefined;
    },
    textOf: ['source'],
    text: (text) => roots.push(text),
  });
  compareWithHeader(reading, table.counts(), stated);
  return addCoverage(reading, table, { roots });
}

export const cobertura: StreamFormat = {
  shape: 'stream',
  name: 'cobertura',
  provider: coverageProvider.id,
  recognises: (head) => xmlRoot(head) === 'coverage' && !/<project\b/.test(head),
  read: readCobertura,
};
