import { createHash, type Hash } from 'node:crypto';
import { createReadStream, readFileSync, readlinkSync, type Stats } from 'node:fs';
import { attempt, GatewrightError } from '../core/errors.js';
import { isFile, isLink } from './files.js';
import { blobHash, type Git, LINK_MODE, SUBMODULE_MODE, type TreeEntry } from './git.js';
import type { WorkspaceFile } from './paths.js';
import { workspaceFile } from './paths.js';

const WHOLE_FILE_BYTES = 4 * 1024 * 1024;

export async function hashFile(hash: Hash, absolute: string, size: number): Promise<string> {
  if (size <= WHOLE_FILE_BYTES) hash.update(readFileSync(absolute));
  else for await (const chunk of createReadStream(absolute, { highWaterMark: 1024 * 1024 })) hash.update(chunk);
  return hash.digest('hex');
}

const blobId = (format: string, bytes: Buffer) => blobHash(format, bytes.length).update(bytes).digest('hex');

/** The id that git would give a file or link, computed here so that nothing in the index or the config can hide an edit. */
export async function contentId(
  format: string,
  absolute: string,
  stats: Pick<Stats, 'mode' | 'size'>,
): Promise<string> {
  if (isLink(stats)) return `link:${blobId(format, readlinkSync(absolute, 'buffer'))}`;
  return isFile(stats) ? hashFile(blobHash(format, stats.size), absolute, stats.size) : 'special';
}

export function idOfEntry({ mode, id }: TreeEntry): string {
  if (mode === LINK_MODE) return `link:${id}`;
  return mode === SUBMODULE_MODE ? `commit:${id}` : id;
}

/** The ids that files have once git has converted line endings or made LFS pointers, for those that it would convert. */
export async function convertedIds(
  git: Git,
  files: readonly { path: string; stats: Pick<Stats, 'mode' | 'size'> }[],
): Promise<Map<string, string>> {
  const ids = new Map<string, string>();
  const regular = files.filter(({ stats }) => isFile(stats));
  const conversions =
    regular.length > 0 ? await git.conversions(regular.map(({ path }) => path)) : new Map<string, never>();
  for (const { path, stats } of regular) {
    const conversion = conversions.get(path);
    const absolute = `${git.root}/${path}`;
    if (conversion === 'lfs') {
      const pointer = `version https://git-lfs.github.com/spec/v1\noid sha256:${await hashFile(createHash('sha256'), absolute, stats.size)}\nsize ${stats.size}\n`;
      ids.set(path, blobId(git.objectFormat, Buffer.from(pointer)));
    } else if (conversion === 'eol' && stats.size <= 16 * WHOLE_FILE_BYTES) {
      const bytes = readFileSync(absolute);
      if (!bytes.includes(0))
        ids.set(
          path,
          blobId(git.objectFormat, Buffer.from(bytes.toString('latin1').replaceAll('\r\n', '\n'), 'latin1')),
        );
    }
  }
  return ids;
}

export const fileDigest = async ({ absolute, stats }: WorkspaceFile): Promise<string> =>
  `sha256:${await hashFile(createHash('sha256'), absolute, stats.size)}`;

/** The digest of the file with exactly this name, which is no glob, if it is still a file of the workspace. */
export async function currentDigest(root: string, path: string): Promise<string | undefined> {
  const file = attempt(() => workspaceFile(root, path));
  return file instanceof GatewrightError ? undefined : fileDigest(file);
}
