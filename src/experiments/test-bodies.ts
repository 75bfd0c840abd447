import type { FileDiff } from './file-diff.js';
import { linesOf } from './file-diff.js';

// A test stops at its first failing assertion, so its failure says nothing of the assertions after it.

const STARTS_A_TEST =
  /^\s*((async |pub |public )*(def|func|fn|void|function) |(await )?(\w+\.)?(test|it|specify|Run)\b)/;

const indentOf = (line: string) => line.search(/\S/);

/** The lines from one that starts a test to the end of what is indented under it. */
function blockFrom(lines: readonly string[], start: number): string[] {
  const depth = indentOf(lines[start] ?? '');
  // A signature may close on a line of its own, as in `):`.
  const isPast = (line: string) =>
    line.trim() !== '' && indentOf(line) <= depth && !/[{:]\s*$/.test(/^\s*[)\]].*/.exec(line)?.[0] ?? '');
  const end = lines.findIndex((line, at) => at > start && isPast(line));
  return lines.slice(start, end < 0 ? undefined : end);
}

/**
 * What the change has made of the test in which the base's version failed at `place`, without its layout. It is empty if
 * that test is gone, or cannot be found.
 */
export function editedBody(diffs: readonly FileDiff[], place: string | undefined): string {
  const [, file = '', line] = /^(.*):(\d+)$/.exec(place ?? '') ?? [];
  return diffs
    .filter(({ path }) => `/${path}`.endsWith(`/${file}`))
    .flatMap(({ before, after }) => {
      const old = linesOf(before);
      const failing = Number(line) - 1;
      const header = old.findLast(
        (text, at) => at <= failing && STARTS_A_TEST.test(text) && at + blockFrom(old, at).length > failing,
      );
      const now = linesOf(after);
      const startsAlike = (text: string) =>
        text.split(/[{:]\s|=>/)[0]?.trim() === header?.split(/[{:]\s|=>/)[0]?.trim();
      return now.flatMap((text, at) => (header !== undefined && startsAlike(text) ? blockFrom(now, at) : []));
    })
    .join('')
    .replace(/\s+/g, '');
}
