import { groupBy } from '../../core/order.js';
import type { FileDiff, Line } from '../file-diff.js';
import { diffOf, linesOf } from '../file-diff.js';
import type { Block } from '../test-bodies.js';
import { blocksOf, nameIn } from '../test-bodies.js';

/** Without what a formatter or a new title changes. */
const bare = (code: string) =>
  code
    .replace(/^\s*(\/\/|#\s).*/gm, '')
    .replace(/\b(test|it|describe)\((['"`]).*?\2|\b(def|func|fn|void) \w+|[\s,;'"`]/g, '');

export const IMPORT = /^\s*(import\b|from\b|use\b|\} from\b|[a-z_]\w*,?$|.*\brequire\()/i;
/** A new line of this kind can keep the old ones from failing. */
const MAY_DISARM = /\b(return|continue|break|if|try|catch|except|suppress|skip\w*|mock\w*|patch|stub\w*|spyOn)\b/i;

/** Whether a test is as it was, or has only gained plain lines. */
function isKeptIn(old: readonly string[], now: readonly string[]): boolean {
  let kept = 0;
  for (const line of now) {
    if (kept < old.length && bare(line) === bare(old[kept] ?? '')) kept++;
    else if (kept < old.length && MAY_DISARM.test(line)) return false;
  }
  return kept === old.length;
}

/**
 * The base's tests that a change may have made weaker. An edit outside any test, as of a table or a helper,
 * counts for its whole file. With `isStrict`, a test that gained lines counts too. `names` are those that the source changed.
 */
export async function alteredTests(
  given: readonly FileDiff[],
  isStrict: boolean,
  names: ReadonlyMap<string, string> = new Map(),
): Promise<{ title?: string; text: string }[]> {
  const renamed = (text: string) => text.replace(/\w+/g, (word) => names.get(word) ?? word);
  const diffs = names.size > 0 ? given.map(({ path, before, after }) => diffOf(path, renamed(before), after)) : given;
  const files = [];
  for (const diff of diffs) files.push({ ...diff, ...(await blocksOf(diff)), lines: linesOf(diff.after) });
  const added = bare(diffs.flatMap((diff) => diff.added.map(({ text }) => text)).join('\n'));
  const linesIn = (lines: readonly string[], { first, last }: Block) => lines.slice(first - 1, last);
  const whole = new Set(files.flatMap(({ now, lines }) => now.map((block) => bare(linesIn(lines, block).join('\n')))));
  return files.flatMap(({ old, now, before, lines: newLines, removed }) => {
    const isOutside = ({ number }: Line) => !old.some(({ first, last }) => first <= number && number <= last);
    const isLost = ({ text }: Line) => !IMPORT.test(text) && /\w/.test(bare(text)) && !added.includes(bare(text));
    if (removed.some((line) => isOutside(line) && isLost(line))) return [{ text: before }];
    const oldLines = linesOf(before);
    const namesakes = groupBy(now, ({ title }) => title);
    return old.flatMap((block) => {
      const lines = linesIn(oldLines, block);
      const isKept = () => namesakes.get(block.title)?.some((other) => isKeptIn(lines, linesIn(newLines, other)));
      return before === '' || whole.has(bare(lines.join('\n'))) || (!isStrict && isKept())
        ? []
        : { title: nameIn(block.title ?? ''), text: lines.join('\n') };
    });
  });
}
