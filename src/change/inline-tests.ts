import { groupBy } from '../core/order.js';
import type { TestSlot } from '../languages/language.js';
import { languageOf } from '../languages/languages.js';
import { MOST_PARSED_LENGTH, matchesIn } from '../languages/parser.js';
import type { ChangedText } from './renames.js';
import type { Inline } from './sides.js';

// Tests inside a source file, such as doctests, are test side. The rest of that file is source.

type Slots = Map<string, TestSlot & { text: string }>;

async function slotsOf(path: string, text: string): Promise<Slots> {
  const language = languageOf(path);
  const inline = language?.inlineTests;
  const slots = language && inline ? inline.slotsIn(await matchesIn(language, text, inline.query), text) : [];
  return new Map(
    [...groupBy(slots, ({ key }) => key)].flatMap(([key, namesakes]) =>
      namesakes.map((slot, nth) => [`${key} ${nth}`, { ...slot, text: text.slice(slot.from, slot.to) }] as const),
    ),
  );
}

/** One version of a file, with the tests of another in place of its own. */
function withTestsOf(text: string, own: Slots, other: Slots): string {
  let mixed = text;
  for (const [key, slot] of [...own].sort(([, a], [, b]) => b.from - a.from || b.to - a.to)) {
    const theirs = other.get(key);
    // Tests whose owner only this version has stay with it, unless they stand by themselves.
    if (theirs ? slot.hasTests || theirs.hasTests : slot.standsAlone)
      mixed = mixed.slice(0, slot.from) + (theirs?.text ?? '') + mixed.slice(slot.to);
  }
  const more = [...other].filter(([key, { standsAlone }]) => standsAlone && !own.has(key));
  return [mixed, ...more.map(([, slot]) => slot.text)].join('\n');
}

/** Those of some edited source files in which the tests differ. */
export async function withInlineTests(files: readonly ChangedText[]): Promise<Inline[]> {
  const found: Inline[] = [];
  for (const file of files) {
    const { path, old, now } = file;
    if (Math.max(old.length, now.length) > MOST_PARSED_LENGTH || !/>>>|```|#\[.*\btest\b/.test(old + now)) continue;
    const before = await slotsOf(path, old);
    const after = await slotsOf(path, now);
    const newSource = withTestsOf(now, after, before);
    if (old && now && newSource !== now) found.push({ ...file, newSource, newTests: withTestsOf(old, before, after) });
  }
  return found;
}
