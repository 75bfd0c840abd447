import type { Counts } from '../counts.js';
import type { StreamFormat } from '../format.js';
import { addCoverage, coverageProvider } from '../providers/coverage.js';
import { compareWithHeader, type Reading } from '../reading.js';
import { malformed, type ResultFile } from '../result-file.js';
import { CoverageTable, mark } from '../tables/coverage.js';
import { wholeNumber } from './xml.js';

const isLcov = (head: string): boolean => /^\s*(#.*\s+)*(TN|SF):/.test(head);

async function readLcov(input: ResultFile, reading: Reading): Promise<Counts> {
  const table = new CoverageTable();
  const stated: Record<string, number> = {};
  const totals = new Map([
    ['LF', 'linesFound'],
    ['LH', 'linesHit'],
    ['BRF', 'branchesFound'],
    ['BRH', 'branchesHit'],
  ]);
  let file: ReturnType<CoverageTable['file']> | undefined;
  await input.lines((raw, number) => {
    const line = raw.trim();
    const colon = line.indexOf(':');
    const tag = colon < 0 ? line : line.slice(0, colon);
    const value = line.slice(tag.length + 1);
    const where = `${input.name} line ${number}`;
    if (line.includes('\r')) malformed(where, 'its lines end in CR alone. Save it with LF or CRLF.');
    const total = totals.get(tag);
    if (tag === 'SF') file = table.file(value);
    else if (tag === 'end_of_record') file = undefined;
    else if (total) stated[total] = (stated[total] ?? 0) + Number(value);
    else if (tag === 'DA' || tag === 'BRDA') {
      const record = file ?? malformed(where, `${tag} comes before any SF line.`);
      // DA may end in a checksum, and a branch may be named by an expression with commas in it.
      const fields = value.split(',');
      const at = wholeNumber(fields[0], where, 'the line');
      if (tag === 'DA') mark(record.lines, at, wholeNumber(fields[1], where, 'the hit count') > 0);
      else
        mark(
          record.branches,
          fields.slice(0, -1).join(),
          fields.at(-1) !== '-' && wholeNumber(fields.at(-1), where, 'the hit count') > 0,
        );
    }
  });
  if (file) malformed(input.name, 'the last record has no end_of_record. Was the run cut off?');
  compareWithHeader(reading, table.counts(), stated);
  return addCoverage(reading, table);
}

export const lcov: StreamFormat = {
  shape: 'stream',
  name: 'lcov',
  provider: coverageProvider.id,
  recognises: isLcov,
  read: readLcov,
};
