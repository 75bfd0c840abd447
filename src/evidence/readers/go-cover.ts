import { refuse } from '../../core/errors.js';
import { LIMITS } from '../../core/limits.js';
import { percent } from '../../verdict/sample-advice.js';
import type { Counts } from '../counts.js';
import type { StreamFormat } from '../format.js';
import { addCoverage, coverageProvider } from '../providers/coverage.js';
import type { Reading } from '../reading.js';
import { malformed, type ResultFile } from '../result-file.js';
import { CoverageTable } from '../tables/coverage.js';

const MODE = /^\s*mode: (set|count|atomic)\s*$/;
const BLOCK = /^(.+):(\d+)\.\d+,(\d+)\.\d+ (\d+) (\d+)$/;

async function readGoCover(input: ResultFile, reading: Reading): Promise<Counts> {
  const blocks = new Map<string, { path: string; first: number; last: number; statements: number; hit: boolean }>();
  let lines = 0;
  await input.lines((raw, number) => {
    const line = raw.trim();
    if (line === '' || MODE.test(line)) return;
    const [, path = '', first, last, statements, count] =
      BLOCK.exec(line) ??
      malformed(`${input.name} line ${number}`, 'this is not a block of a Go cover profile. Was the file cut off?');
    // Under -coverpkg each package repeats every block.
    const key = line.slice(0, line.lastIndexOf(' '));
    const known = blocks.get(key);
    if (known) known.hit ||= count !== '0';
    else if (statements !== '0') {
      blocks.set(key, {
        path,
        first: Number(first),
        last: Number(last),
        statements: Number(statements),
        hit: count !== '0',
      });
      lines += Math.max(0, Number(last) - Number(first));
      if (lines > LIMITS.items) refuse('too-large', `${input.name} covers more than ${LIMITS.items} lines.`);
    }
  });
  const table = new CoverageTable();
  const counts = { statements: 0, statementsHit: 0 };
  for (const { path, first, last, statements, hit } of blocks.values()) {
    const file = table.file(path);
    file.fromRanges = true;
    // Blocks share their boundary lines, and such a line has run only if all of it has.
    for (let line = first; line <= last; line++) file.lines.set(line, hit && file.lines.get(line) !== false);
    counts.statements += statements;
    if (hit) counts.statementsHit += statements;
  }
  if (counts.statementsHit < counts.statements)
    reading.warn(
      `${input.name}: Go's own figure, ${percent((counts.statementsHit * 10_000) / counts.statements)}, is of statements. Gates count lines, so they differ from it.`,
    );
  return { ...addCoverage(reading, table, { style: 'go' }), ...counts };
}

export const goCover: StreamFormat = {
  shape: 'stream',
  name: 'go-coverprofile',
  provider: coverageProvider.id,
  recognises: (head) => MODE.test(head.trimStart().split('\n', 1)[0] ?? ''),
  read: readGoCover,
};
