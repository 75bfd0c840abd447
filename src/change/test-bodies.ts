import { groupBy } from '../core/order.js';
import type { Language } from '../languages/language.js';
import { languageOf } from '../languages/languages.js';
import { matchesIn, parses } from '../languages/parser.js';
import type { FileDiff } from './file-diff.js';
import { linesOf } from './file-diff.js';

// A test stops at its first failing assertion, so its failure says nothing of the assertions after it.

export interface Block {
  first: number;
  last: number;
  /** Its first line, as far as that names it. */
  title: string | undefined;
  text: string;
}

const indentOf = (line = '') => line.search(/\S/);

/** A file's tests and functions in their order, each without the line that only closes it. */
async function blocksIn(language: Language, text: string): Promise<Block[]> {
  const lines = linesOf(text);
  const blocks = new Map<number, Block>();
  for (const { header, block } of await matchesIn(language, text, language.blocks)) {
    if (!header || !block) continue;
    const first = header.line;
    const closes = block.lastLine > first && indentOf(lines[block.lastLine - 1]) <= indentOf(lines[first - 1]);
    const last = block.lastLine - Number(closes);
    const title = lines[first - 1]?.split(/[{:]\s|=>/)[0]?.trim();
    if (last >= (blocks.get(first)?.last ?? 0))
      blocks.set(first, { first, last, title, text: lines.slice(first - 1, last).join('') });
  }
  return [...blocks.values()].sort((a, b) => a.first - b.first);
}

type Blocks = Promise<{ old: Block[]; now: Block[] }>;
const known = new WeakMap<FileDiff, Blocks>();

export function blocksOf(diff: FileDiff): Blocks {
  const blocks = known.get(diff) ?? findBlocks(diff);
  known.set(diff, blocks);
  return blocks;
}

async function findBlocks({ path, before, after }: FileDiff): Blocks {
  const language = languageOf(path);
  if (language && (await parses(language, before)) && (await parses(language, after)))
    return { old: await blocksIn(language, before), now: await blocksIn(language, after) };
  // Where tests cannot be told apart, any edit of the file may be an edit of the one that failed.
  const whole = [{ first: 1, last: Infinity, title: path, text: after }];
  return { old: whole, now: whole };
}

/**
 * Tells what the change has made of the test in which the base's version failed at a place, without its layout. That is
 * empty if the test is gone, or cannot be found. Stored approvals hold digests of it.
 */
export async function editedBodies(
  diffs: readonly FileDiff[],
  places: readonly (string | undefined)[],
): Promise<(place: string | undefined) => string> {
  const isIn = (path: string, place = '') => `/${path}`.endsWith(`/${place.replace(/:\d+$/, '')}`);
  const files: { path: string; old: Block[]; now: Map<Block['title'], Block[]> }[] = [];
  for (const diff of diffs.filter(({ path }) => places.some((place) => isIn(path, place)))) {
    const { old, now } = await blocksOf(diff);
    files.push({ path: diff.path, old, now: groupBy(now, ({ title }) => title) });
  }
  return (place) => {
    const line = Number(/:(\d+)$/.exec(place ?? '')?.[1]);
    return files
      .filter(({ path }) => isIn(path, place))
      .flatMap(({ old, now }) => {
        const failed = old.findLast(({ first, last }) => first <= line && line <= last);
        return (failed && now.get(failed.title)?.map(({ text }) => text)) ?? [];
      })
      .join('')
      .replace(/\s+/g, '');
  };
}

/** The part of a test's first line that its name in a report has. */
export const nameIn = (title: string) =>
  /(['"`])(.+?)(\1|[%$])/.exec(title)?.[2] ?? /(\w+)\s*\(/.exec(title)?.[1] ?? '';

const squeezed = (text: string) => text.replace(/\s+/g, '');

/** Tells, from a test's name in a report, whether the change edited it. Where tests cannot be told apart, any may be. */
export async function editedTests(diffs: readonly FileDiff[]): Promise<(name: string) => boolean> {
  const titles: string[] = [];
  for (const diff of diffs.filter(({ before, after }) => before !== '' && after !== '')) {
    const { old, now } = await blocksOf(diff);
    const unedited = new Set(old === now ? [] : old.map(({ text }) => squeezed(text)));
    for (const { title = '', text } of now)
      if (!unedited.has(squeezed(text))) titles.push(old === now ? '' : nameIn(title));
  }
  return (name) => titles.some((title) => name.includes(title));
}

/** The tests of a file that have one of some names in a report. */
export async function testsNamed(
  names: readonly string[],
  path: string,
  text: string,
): Promise<{ title: string; text: string }[]> {
  const language = languageOf(path);
  const lines = linesOf(text);
  return (language ? await blocksIn(language, text) : []).flatMap(({ title = '', first, last }) => {
    const name = nameIn(title);
    const isNamed =
      name !== '' &&
      names.some((one) => one.includes(name) && !/\w/.test(one.charAt(one.lastIndexOf(name) + name.length)));
    return isNamed ? { title: name, text: lines.slice(first - 1, last + 1).join('\n') } : [];
  });
}
