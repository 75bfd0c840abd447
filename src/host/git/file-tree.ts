import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { refuse } from '../../core/errors.js';
import { formatBytes } from '../../core/limits.js';
import { digestOfBytes } from '../../integrity/digest.js';
import { osPath } from '../file-names.js';
import { isSettled, realPath, stampOf, statOf, walk } from '../files.js';
import { type Git, LINK_MODE, type Tree } from './git.js';

export interface TreeFile {
  path: string;
  /** Equal versions have equal content. */
  version: string;
  /** Refuses a link, or a file over `most` bytes. */
  read(most: number): Promise<Buffer>;
}

/** The files at or below a path, on disk or in a commit. */
export type FileTree = (path: string) => TreeFile[];

const isAtOrBelow = (path: string, start: string) =>
  path.startsWith(start) && (start === '' || path.length === start.length || path[start.length] === '/');

function requireReadable(path: string, regular: boolean, size: number, most: number): void {
  if (!regular) refuse('not-a-file', `${path} is a link or not a regular file. Replace it with the file itself.`);
  if (size > most) refuse('too-large', `${path} is larger than ${formatBytes(most)}.`);
}

export function diskTree(root: string): FileTree {
  return (start) => {
    const absolute = join(root, start);
    const top = statOf(absolute);
    if (top && realPath(absolute) !== absolute)
      refuse('not-a-file', `${start} passes through a link. Use the real folder.`);
    const paths = top && !top.isDirectory() ? [start] : [];
    if (top?.isDirectory())
      walk(root, start, (path) => paths.push(path), { enter: (_, name) => name !== '.git' && name !== 'node_modules' });
    const now = Date.now();
    return paths.sort().flatMap((path) => {
      const stats = statOf(`${root}/${path}`);
      if (!stats) return [];
      const read = async (most: number) => {
        requireReadable(path, stats.isFile(), stats.size, most);
        return readFileSync(osPath(join(root, path)));
      };
      return { path, version: isSettled(stats, now) ? stampOf(stats) : `unsettled ${Math.random()}`, read };
    });
  };
}

export function commitTree(git: Git, tree: Tree): FileTree {
  return (start) => {
    const entries = tree
      .startingWith(start)
      .filter((path) => isAtOrBelow(path, start))
      .flatMap((path) => {
        const entry = tree.get(path);
        return entry ? [[path, entry] as const] : [];
      });
    let blobs: Promise<Buffer[]> | undefined;
    const files = entries.filter(([, { mode }]) => mode.startsWith('100') || mode === LINK_MODE);
    return files.map(([path, { id, mode }], at) => ({
      path,
      version: `${mode} ${id}`,
      async read(most) {
        blobs ??= git.blobs(files.map(([, entry]) => entry.id));
        const bytes = (await blobs)[at] ?? Buffer.alloc(0);
        requireReadable(path, mode !== LINK_MODE, bytes.length, most);
        return bytes;
      },
    }));
  };
}

/** A tree with more files, where it has none of that path. */
export function withFilesAdded(tree: FileTree, added: ReadonlyMap<string, Buffer>): FileTree {
  return (start) => {
    const files = tree(start);
    const more = [...added].filter(([path]) => isAtOrBelow(path, start) && !files.some((file) => file.path === path));
    return [
      ...files,
      ...more.map(([path, bytes]) => ({ path, version: digestOfBytes(bytes), read: async () => bytes })),
    ];
  };
}
