import type { FileDiff, Line } from '../../change/file-diff.js';
import type { Literal } from '../../change/gaming/literals.js';
import { literalsIn } from '../../change/gaming/literals.js';
import type { Stock } from './neighbours.js';

/** Literals this many lines from a change may have a part in it. */
const NEARBY = 12;
const MOST_WORDS = 30;
const MOST_NUMBERS = 12;
const CLASSES: Record<string, string> = { d: '1', s: ' ', w: 'a', n: '\n', t: '\t' };

/** What a pattern or a template would match or print, bit by bit. */
function piecesOf({ value, role }: Literal): string[] {
  if (typeof value !== 'string' || role === 'refusal') return [];
  const parts = role === 'template' ? value.split(/\$?\{[^}]*\}/) : [value];
  if (role !== 'pattern' && !/\\[dsw.]|\[.+\][*+?{]|\(\?/.test(value)) return parts;
  const pieces =
    parts
      .join(' ')
      .replace(/\(\?(P?<\w+>|<?[:=!])|\{[\d,]+\}|\w-\w/g, ' ')
      .match(/\\.|\w+|\[[^\]]*\]|[^\s()|^$*?+.]/g) ?? [];
  return pieces
    .flatMap((piece) => (piece.startsWith('[') ? (piece.slice(1, -1).match(/\\.|[^\s^]/g) ?? []) : piece))
    .map((piece) => (piece.startsWith('\\') ? (CLASSES[piece.charAt(1)] ?? piece.charAt(1)) : piece));
}

/** The literals around a change, in both of its versions. Those that only one version's changed lines have come first. */
export async function stockOf(diffs: readonly FileDiff[]): Promise<Pick<Stock, 'words' | 'numbers'>> {
  const old = new Set<string | number>();
  const now = new Set<string | number>();
  const nearby = new Set<string | number>();
  async function gather(path: string, text: string, lines: readonly Line[], into: Set<string | number>) {
    for (const literal of lines.length > 0 ? (await literalsIn(path, text)).literals : []) {
      const distance = Math.min(...lines.slice(0, 500).map(({ number }) => Math.abs(number - literal.line)));
      for (const value of typeof literal.value === 'number' ? [literal.value] : piecesOf(literal))
        if (distance <= NEARBY) (distance === 0 ? into : nearby).add(value);
    }
  }
  for (const { path, before, after, added, removed } of diffs) {
    await gather(path, before, removed, old);
    await gather(path, after, added, now);
  }
  const all = [
    ...new Set([...[...old, ...now].filter((value) => old.has(value) !== now.has(value)), ...now, ...nearby]),
  ];
  return {
    words: all
      .filter((value) => typeof value === 'string')
      .filter(({ length }) => length > 0 && length <= 40)
      .slice(0, MOST_WORDS),
    numbers: all
      .filter((value) => typeof value === 'number')
      .filter(Number.isFinite)
      .slice(0, MOST_NUMBERS),
  };
}
