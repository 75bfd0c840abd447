import { diffArrays } from 'diff';

export interface Line {
  /** From 1. */
  number: number;
  text: string;
  /** Lines that replace each other have the same hunk. */
  hunk: number;
}

/** One file before and after a change. A new file has no text before, and a removed one none after. */
export interface FileDiff {
  path: string;
  /** Its path before, if it was renamed. */
  origin?: string | undefined;
  before: string;
  after: string;
  added: Line[];
  removed: Line[];
}

/** Past this, the file was rewritten, and all its lines count as new. */
const MAX_EDITS = 5_000;

export const linesOf = (text: string): string[] => (text === '' ? [] : text.split(/\r?\n/));

export function diffOf(path: string, before: string, after: string): FileDiff {
  const old = linesOf(before);
  const now = linesOf(after);
  const parts = diffArrays(old, now, { maxEditLength: MAX_EDITS }) ?? [
    { value: old, added: false, removed: true },
    { value: now, added: true, removed: false },
  ];
  const diff: FileDiff = { path, before, after, added: [], removed: [] };
  const next = { before: 1, after: 1, hunk: 0 };
  for (const { value, added, removed } of parts) {
    for (const text of value) {
      if (added) diff.added.push({ number: next.after, text, hunk: next.hunk });
      if (removed) diff.removed.push({ number: next.before, text, hunk: next.hunk });
      if (!added) next.before++;
      if (!removed) next.after++;
    }
    if (!added && !removed) next.hunk++;
  }
  return diff;
}
