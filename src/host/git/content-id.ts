import { createHash, type Hash } from 'node:crypto';
import { createReadStream, readFileSync, readlinkSync, type Stats } from 'node:fs';
import { attempt, GatewrightError } from '../../core/errors.js';
import { osPath } from '../file-names.js';
import { isFile, isLink } from '../files.js';
import type { WorkspaceFile } from '../paths.js';
import { workspaceFile } from '../paths.js';
import { blobHash, LINK_MODE, SUBMODULE_MODE, type TreeEntry } from './git.js';

const WHOLE_FILE_BYTES = 4 * 1024 * 1024;

export async function hashFile(hash: Hash, absolute: string, size: number): Promise<string> {
  if (size <= WHOLE_FILE_BYTES) hash.update(readFileSync(osPath(absolute)));
  else for await (const chunk of createReadStream(osPath(absolute), { highWaterMark: 1024 * 1024 })) hash.update(chunk);
  return hash.digest('hex');
}

export const blobId = (format: string, bytes: Buffer) => blobHash(format, bytes.length).update(bytes).digest('hex');

/** The id that git would give a file or link, computed here so that nothing in the index or the config can hide an edit. */
export async function contentId(
  format: string,
  absolute: string,
  stats: Pick<Stats, 'mode' | 'size'>,
): Promise<string> {
  if (isLink(stats)) return `link:${blobId(format, readlinkSync(osPath(absolute), 'buffer'))}`;
  return isFile(stats) ? hashFile(blobHash(format, stats.size), absolute, stats.size) : 'special';
}

export function idOfEntry({ mode, id }: TreeEntry): string {
  if (mode === LINK_MODE) return `link:${id}`;
  return mode === SUBMODULE_MODE ? `commit:${id}` : id;
}

export const fileDigest = async ({ absolute, stats }: WorkspaceFile): Promise<string> =>
  `sha256:${await hashFile(createHash('sha256'), absolute, stats.size)}`;

/** The digest of the file with exactly this name, which is no glob, if it is still a file of the workspace. */
export async function currentDigest(root: string, path: string): Promise<string | undefined> {
  const file = attempt(() => workspaceFile(root, path));
  return file instanceof GatewrightError ? undefined : fileDigest(file);
}
