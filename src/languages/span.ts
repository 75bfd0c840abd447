/** A piece of a file. Lines count from 1. */
export interface Span {
  from: number;
  to: number;
  line: number;
  lastLine: number;
  text: string;
}

/** What one pattern of a query matched, by the names of its captures. */
export type Match = Readonly<Record<string, Span | undefined>>;

/** Stands, inside a string of injected code, for the file in which that code keeps its notes. The lab fills it in. */
export const NOTES_FILE = '@gatewright-notes@';

/** What goes before and after a piece of code. */
export type Wrapping = [before: string, after: string];

/** A text with some of its pieces wrapped. They may nest, and of two that are the same, the earlier is outside. */
export function spliced(text: string, wrapped: readonly (readonly [{ from: number; to: number }, Wrapping])[]): string {
  const pieces = wrapped
    .toSorted(([a], [b]) => a.from - b.from || b.to - a.to)
    .flatMap(([{ from, to }, [before, after]], order) => [
      { at: from, order: order + 1, piece: before },
      { at: to, order: -order, piece: after },
    ]);
  let result = '';
  let copied = 0;
  for (const { at, piece } of pieces.sort((a, b) => a.at - b.at || a.order - b.order)) {
    // Python minds a space at the start of a line.
    result += text.slice(copied, at) + (/(^|\s)$/.test(text.charAt(at - 1)) ? piece.trimStart() : piece);
    copied = at;
  }
  return result + text.slice(copied);
}
