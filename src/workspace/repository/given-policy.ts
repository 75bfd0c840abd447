import { join, posix, resolve } from 'node:path';
import { refuse } from '../../core/errors.js';
import { LIMITS } from '../../core/limits.js';
import { readBounded, realPath, statOf } from '../../host/files.js';
import { findPaths } from '../../host/find-files.js';
import { within } from '../../host/paths.js';
import { PACK_FOLDER, PACK_SUFFIX } from '../../packs/pack.js';
import type { Settings } from '../settings.js';

/** What `--policy` names, read once. */
export interface GivenPolicy {
  bytes: Buffer;
  pathInRoot: string | undefined;
  /** The workspace's packs as they were then, for a floor that is not committed yet. */
  packFiles: ReadonlyMap<string, Buffer>;
}

function packFilesIn(root: string, folders: readonly string[]): Map<string, Buffer> {
  const paths = findPaths({ root }, folders).filter(
    (path) => PACK_SUFFIX.test(path) || posix.basename(path) === 'manifest.json',
  );
  const readable = paths.filter((path) => {
    const stats = statOf(join(root, path));
    return stats?.isFile() && stats.size <= LIMITS.packBytes;
  });
  return new Map(readable.map((path) => [path, readBounded(join(root, path), path, LIMITS.packBytes)]));
}

export function readGivenPolicy(root: string, { policy, packDirs = [], findRoot }: Settings): GivenPolicy | undefined {
  if (policy === undefined) return undefined;
  const [path = root, other] = [...new Set([realPath(policy), realPath(resolve(root, policy))])].filter(statOf);
  if (other && !findRoot)
    refuse(
      'policy-ambiguous',
      '--policy names one file from the current folder and another from --root. Give an absolute path.',
    );
  return {
    bytes: readBounded(path, 'at --policy', LIMITS.documentBytes),
    pathInRoot: within(root, path),
    packFiles: packFilesIn(root, [PACK_FOLDER, ...packDirs.flatMap((folder) => within(root, realPath(folder)) || [])]),
  };
}
