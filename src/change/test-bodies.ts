import { languageOf } from '../languages/languages.js';
import { matchesIn } from '../languages/parser.js';
import type { FileDiff } from './file-diff.js';
import { linesOf } from './file-diff.js';

// A test stops at its first failing assertion, so its failure says nothing of the assertions after it.

interface Block {
  first: number;
  last: number;
  /** Its first line, as far as that names it. */
  title: string | undefined;
  text: string;
}

const indentOf = (line = '') => line.search(/\S/);

/** A file's tests and functions in their order, each without the line that only closes it. */
async function blocksIn(path: string, text: string): Promise<Block[]> {
  const language = languageOf(path);
  const lines = linesOf(text);
  // With no parser, any edit of the file may be an edit of the test.
  if (!language) return [{ first: 1, last: lines.length, title: path, text }];
  const blocks = new Map<number, Block>();
  for (const { header, block } of await matchesIn(language, text, language.blocks, true)) {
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

/**
 * Tells what the change has made of the test in which the base's version failed at a place, without its layout. That is
 * empty if the test is gone, or cannot be found. Stored approvals hold digests of it.
 */
export async function editedBodies(
  diffs: readonly FileDiff[],
  places: readonly (string | undefined)[],
): Promise<(place: string | undefined) => string> {
  const isIn = (path: string, place = '') => `/${path}`.endsWith(`/${place.replace(/:\d+$/, '')}`);
  const files: { path: string; old: Block[]; now: Block[] }[] = [];
  for (const { path, before, after } of diffs)
    if (places.some((place) => isIn(path, place)))
      files.push({ path, old: await blocksIn(path, before), now: await blocksIn(path, after) });
  return (place) => {
    const line = Number(/:(\d+)$/.exec(place ?? '')?.[1]);
    return files
      .filter(({ path }) => isIn(path, place))
      .flatMap(({ old, now }) => {
        const failed = old.findLast(({ first, last }) => first <= line && line <= last);
        return failed ? now.filter(({ title }) => title === failed.title).map(({ text }) => text) : [];
      })
      .join('')
      .replace(/\s+/g, '');
  };
}
