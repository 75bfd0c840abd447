import { posix } from 'node:path';
import type { Change } from '../core/files/change.js';
import type { FileDiff } from './file-diff.js';
import { diffOf, linesOf } from './file-diff.js';

/** A changed file with its text on each side, which is empty where it is absent. */
export interface ChangedText extends Change {
  old: string;
  now: string;
}

/** As in git, a new file is a renamed one if they have this much in common. */
const RENAME_SIMILARITY = 0.5;
/** Past this many pairs of new and removed files, only equal content or an equal name shows a rename. */
const MOST_RENAME_PAIRS = 250_000;

const distinctLines = (text: string) =>
  new Set(
    linesOf(text)
      .map((line) => line.trim())
      .filter(Boolean),
  );

/** The share of two texts' distinct lines that both have. */
function similarity(a: ReadonlySet<string>, b: ReadonlySet<string>): number {
  let shared = 0;
  for (const line of a) if (b.has(line)) shared++;
  return shared / Math.max(a.size, b.size, 1);
}

/** The lines added to and removed from each file. A file that was renamed is compared with what it was before. */
export function diffsOf(texts: readonly ChangedText[]): FileDiff[] {
  const gone = new Map(texts.filter(({ after }) => after === undefined).map((file) => [file, distinctLines(file.old)]));
  const thorough = gone.size * texts.filter(({ before }) => before === undefined).length <= MOST_RENAME_PAIRS;

  /** Each removed file is the origin of one new file at most. */
  function takeOrigin({ path, after, now }: ChangedText): ChangedText | undefined {
    const lines = distinctLines(now);
    let best: { file: ChangedText; score: number } | undefined;
    for (const [file, old] of gone) {
      const comparable = thorough || file.before === after || posix.basename(file.path) === posix.basename(path);
      const score = comparable ? similarity(old, lines) : 0;
      if (score >= RENAME_SIMILARITY && score > (best?.score ?? 0)) best = { file, score };
    }
    if (best) gone.delete(best.file);
    return best?.file;
  }

  const present = texts
    .filter(({ after }) => after !== undefined)
    .map((file) => {
      const origin = file.before === undefined ? takeOrigin(file) : undefined;
      return { ...diffOf(file.path, (origin ?? file).old, file.now), origin: origin?.path };
    });
  return [...present, ...[...gone.keys()].map(({ path, old }) => diffOf(path, old, ''))];
}
