import { posix } from 'node:path';
import { own } from '../../core/json.js';
import { quote } from '../../core/text.js';
import type { Counts } from '../counts.js';
import { addCounts } from '../counts.js';
import type { StreamFormat } from '../format.js';
import { findingsProvider, findingTables } from '../providers/findings.js';
import type { Reading } from '../reading.js';
import { malformed, type ResultFile } from '../result-file.js';
import { normalisePath } from '../tables/report-paths.js';
import { readXml, xmlRoot } from './xml.js';

const SEVERITIES: Record<string, 'error' | 'warning' | 'note' | 'none'> = {
  error: 'error',
  fatal: 'error',
  warning: 'warning',
  warn: 'warning',
  info: 'note',
  ignore: 'none',
};

/** The element is named "error" whatever its severity. */
async function readCheckstyle(input: ResultFile, reading: Reading): Promise<Counts> {
  const table = reading.table(findingTables);
  const counts = { total: 0, suppressed: 0, error: 0, warning: 0, note: 0, none: 0, runs: 1 };
  let file = '';
  await readXml(input, {
    open(name, { name: path = '', severity = 'error', source: rule = '(no rule)', line, message = '' }, parents) {
      if (name === 'file')
        file = reading
          .localise(path)
          .replace(/^(\/|[A-Za-z]:).*/s, (absolute) => posix.basename(normalisePath(absolute)));
      else if (name === 'exception') reading.partial(`${quote(file)} was not checked, since the tool failed on it`);
      else if (name === 'error' && parents.at(-1) === 'file') {
        const level =
          own(SEVERITIES, severity.toLowerCase()) ??
          malformed(input.name, `the severity ${quote(severity)} is not one of error, warning, info and ignore.`);
        counts.total++;
        counts[level]++;
        table.show(level, { rule, message, place: Number(line) > 0 ? `${file}:${line}` : file });
      }
    },
    close: () => undefined,
  });
  table.hidesSuppressions = true;
  addCounts(table.counts, counts);
  return counts;
}

export const checkstyle: StreamFormat = {
  shape: 'stream',
  name: 'checkstyle',
  provider: findingsProvider.id,
  recognises: (head) => xmlRoot(head) === 'checkstyle',
  read: readCheckstyle,
};
