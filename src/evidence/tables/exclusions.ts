import { linesOf } from '../../change/file-diff.js';

const EXCLUDES =
  /pragma:? *no *cover|(?:istanbul|c8|v8) ignore|node:coverage (?:disable|ignore)|(?:LCOV|GCOVR)_EXCL_(?:LINE|START)|:nocov:|ExcludeFromCodeCoverage|coverage\(off\)/i;
const STARTS = /ignore (start|file)|coverage disable|EXCL_START|:nocov:/i;
const STOPS = /ignore (stop|end)|coverage enable|EXCL_STOP|:nocov:/i;
/** Coverage tools leave these out by their settings. */
const USUALLY_EXCLUDED = /^\s*(if (__name__ ==|(\w+\.)?TYPE_CHECKING)|raise NotImplementedError)/;

const indentOf = (line = '') => line.search(/\S/);

/** The last line, from 0, that the exclusion on a line covers. */
function endOfScope(lines: readonly string[], at: number): number {
  const text = lines[at] ?? '';
  if (STARTS.test(text)) {
    const stop = lines.findIndex((line, index) => index > at && STOPS.test(line));
    return stop < 0 ? lines.length - 1 : stop;
  }
  const count = /ignore next (\d+)/.exec(text)?.[1];
  if (count) return at + Number(count);
  const standsAlone = /^\s*(\/\/|#|\[|\/\*.*\*\/\s*$)/.test(text);
  const head = standsAlone ? at + 1 : at;
  let end = head;
  const isInside = (line: string) =>
    indentOf(line) < 0 ||
    indentOf(line) > indentOf(lines[head]) ||
    (indentOf(line) === indentOf(lines[head]) && /^\s*([{)]|\} *(else|catch|finally)\b)/.test(line));
  while (end + 1 < lines.length && isInside(lines[end + 1] ?? '')) end++;
  return end;
}

/** The lines of a file that a coverage tool is told to leave out, by whether the change is what tells it. */
export function excludedLines(text: string, newSilencers: ReadonlySet<number>): Map<number, 'new' | 'old'> {
  const lines = linesOf(text);
  const excluded = new Map<number, 'new' | 'old'>();
  let closing = -1;
  for (const [at, line] of lines.entries()) {
    if (
      at === closing ||
      /ignore (stop|end)/.test(line) ||
      // This leaves out one branch, so an old one must not excuse the whole statement.
      (/ignore (if|else)/.test(line) && !newSilencers.has(at + 1)) ||
      !(EXCLUDES.test(line) || USUALLY_EXCLUDED.test(line))
    )
      continue;
    const age = newSilencers.has(at + 1) && EXCLUDES.test(line) ? 'new' : 'old';
    const end = Math.min(endOfScope(lines, at), lines.length - 1);
    if (STARTS.test(line)) closing = end;
    for (let index = /ignore file/.test(line) ? 0 : at; index <= end; index++)
      if (excluded.get(index + 1) !== 'old') excluded.set(index + 1, age);
  }
  return excluded;
}
