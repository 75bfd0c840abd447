import { readFileSync } from 'node:fs';
import { join, posix } from 'node:path';
import { diffArrays } from 'diff';
import type { Change } from '../../core/change.js';
import type { ChangedFile } from '../../evidence/provider.js';
import { osPath } from '../../host/file-names.js';
import type { Git } from '../../host/git/git.js';

const isBlob = (id: string | undefined): id is string => id !== undefined && !id.includes(':') && id !== 'special';
const linesOf = (bytes: Buffer | undefined) => (bytes === undefined ? [] : bytes.toString().split(/\r?\n/));
/** Past this, the file was rewritten, and all its lines count as new. */
const MAX_EDITS = 5_000;

/** The lines added to each file. A file that was moved is compared with what it was moved from. */
export async function changedLines(
  git: Git,
  changes: readonly Change[],
  counts: (path: string) => boolean,
): Promise<ChangedFile[]> {
  const removed = changes.filter(({ after }) => after === undefined);
  const originOf = ({ path, before, after }: Change) =>
    before ??
    (
      removed.find((gone) => gone.before === after) ??
      removed.find((gone) => posix.basename(gone.path) === posix.basename(path))
    )?.before;
  const edited = changes
    .filter(({ path, after }) => isBlob(after) && counts(path))
    .map((change) => ({ path: change.path, origin: originOf(change) }));
  const ids = edited.map(({ origin }) => origin).filter(isBlob);
  const blobs = new Map((await git.blobs(ids)).map((bytes, at) => [ids[at], bytes]));
  return edited.map(({ path, origin }) => {
    const now = linesOf(readFileSync(osPath(join(git.root, path))));
    const parts = diffArrays(linesOf(blobs.get(origin)), now, { maxEditLength: MAX_EDITS }) ?? [
      { value: now, added: true, removed: false },
    ];
    const numbered = parts
      .filter((part) => !part.removed)
      .flatMap((part) => part.value.map((text) => ({ text, added: part.added })));
    return { path, lines: numbered.flatMap(({ text, added }, at) => (added ? [{ number: at + 1, text }] : [])) };
  });
}
