import { readFileSync } from 'node:fs';
import { join, posix } from 'node:path';
import type { Change } from '../../core/change.js';
import type { Matcher } from '../../core/globs.js';
import type { FileDiff } from '../../experiments/file-diff.js';
import { diffOf, linesOf, similarity } from '../../experiments/file-diff.js';
import { osPath } from '../../host/file-names.js';
import { ifPresent } from '../../host/files.js';
import type { Git } from '../../host/git/git.js';

const isBlob = (id: string | undefined): id is string => id !== undefined && !id.includes(':') && id !== 'special';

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

/** The lines added to and removed from each file. A file that was renamed is compared with what it was before. */
export async function fileDiffs(git: Git, changes: readonly Change[], counts: Matcher): Promise<FileDiff[]> {
  const counted = changes.filter(({ path }) => counts(path));
  const ids = counted.map(({ before }) => before).filter(isBlob);
  const blobs = new Map((await git.blobs(ids)).map((bytes, at) => [ids[at], bytes.toString()]));
  const texts = counted.map((change) => ({
    ...change,
    old: blobs.get(change.before) ?? '',
    now: isBlob(change.after) ? (ifPresent(() => readFileSync(osPath(join(git.root, change.path)), 'utf8')) ?? '') : '',
  }));
  const gone = new Map(texts.filter(({ after }) => after === undefined).map((file) => [file, distinctLines(file.old)]));
  const thorough = gone.size * texts.filter(({ before }) => before === undefined).length <= MOST_RENAME_PAIRS;

  /** Each removed file is the origin of one new file at most. */
  function takeOrigin({ path, after, now }: (typeof texts)[number]): string {
    const lines = distinctLines(now);
    let best: { file: (typeof texts)[number]; score: number } | undefined;
    for (const [file, old] of gone) {
      const comparable = thorough || file.before === after || posix.basename(file.path) === posix.basename(path);
      const score = comparable ? similarity(old, lines) : 0;
      if (score >= RENAME_SIMILARITY && score > (best?.score ?? 0)) best = { file, score };
    }
    if (best) gone.delete(best.file);
    return best?.file.old ?? '';
  }

  const present = texts
    .filter(({ after }) => after !== undefined)
    .map((file) => diffOf(file.path, file.before === undefined ? takeOrigin(file) : file.old, file.now));
  return [...present, ...[...gone.keys()].map(({ path, old }) => diffOf(path, old, ''))];
}
