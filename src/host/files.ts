import { randomUUID } from 'node:crypto';
import type { Stats } from 'node:fs';
import {
  closeSync,
  constants,
  fdatasyncSync,
  linkSync,
  lstatSync,
  mkdirSync,
  openSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  realpathSync,
  renameSync,
  statSync,
  unlinkSync,
  writeFileSync,
} from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { codeOf, refuse } from '../core/errors.js';
import { formatBytes, LIMITS } from '../core/limits.js';

/** Runs a file operation, with undefined for a path that is not there. */
export function ifPresent<T>(operation: () => T): T | undefined {
  try {
    return operation();
  } catch (error) {
    if (['ENOENT', 'ENOTDIR', 'ELOOP', 'ENAMETOOLONG', 'ERR_INVALID_ARG_VALUE'].includes(codeOf(error) ?? ''))
      return undefined;
    throw error;
  }
}

export const statOf = (absolute: string): Stats | undefined =>
  ifPresent(() => lstatSync(absolute, { throwIfNoEntry: false }));

export const namesIn = (folder: string): string[] => ifPresent(() => readdirSync(folder)) ?? [];

/** Changes whenever a file does: unlike the modification time, the change time cannot be set back. */
export const stampOf = (stats: Stats): string =>
  `${stats.ino} ${stats.size} ${stats.mode} ${stats.mtimeMs} ${stats.ctimeMs}`;

/** A file changed within the clock's last tick could change again under the same stamp. */
export const isSettled = (stats: Pick<Stats, 'ctimeMs'>, now: number): boolean =>
  now - stats.ctimeMs > (stats.ctimeMs % 1000 === 0 ? 2_000 : 25);

/** Follows links in as much of the path as exists, including links whose target does not. */
export function realPath(path: string, budget = { links: 40 }): string {
  const absolute = resolve(path);
  const real = ifPresent(() => realpathSync.native(absolute));
  if (real !== undefined || dirname(absolute) === absolute) return real ?? absolute;
  const last = join(realPath(dirname(absolute), budget), basename(absolute));
  return statOf(last)?.isSymbolicLink() && budget.links-- > 0
    ? realPath(resolve(dirname(last), readlinkSync(last)), budget)
    : last;
}

/** Visits everything but folders, without following links. `enter` chooses the folders. */
export function walk(
  root: string,
  folder: string,
  visit: (path: string) => void,
  enter: (path: string, name: string) => boolean = (_, name) => name !== '.git',
): void {
  const pending = [folder];
  let seen = 0;
  for (let current = pending.pop(); current !== undefined; current = pending.pop()) {
    const absolute = current === '' ? root : `${root}/${current}`;
    for (const entry of ifPresent(() => readdirSync(absolute, { withFileTypes: true })) ?? []) {
      const path = current === '' ? entry.name : `${current}/${entry.name}`;
      if (++seen > LIMITS.workspaceFiles)
        refuse(
          'too-large',
          `The workspace has more than ${LIMITS.workspaceFiles} files. Narrow --root or the pattern.`,
        );
      if (!entry.isDirectory()) visit(path);
      else if (enter(path, entry.name)) pending.push(path);
    }
  }
}

export function readBounded(absolute: string, name: string, most: number): Buffer {
  const stats = ifPresent(() => statSync(absolute));
  if (!stats?.isFile()) return refuse('file-not-found', `There is no file ${name}.`);
  if (stats.size > most) refuse('too-large', `${name} is larger than ${formatBytes(most)}.`);
  return readFileSync(absolute);
}

/** Throws EEXIST rather than replace a file. */
export function createFile(path: string, content: string | Uint8Array, mode = 0o644): void {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, content, { flag: 'wx', mode });
}

/** Writes through a temporary file in the same folder, so that a reader sees all of it or none. */
export function writeAtomically(absolute: string, content: string | Uint8Array, mode = 0o644): void {
  const temporary = `${absolute}.${randomUUID()}.tmp`;
  createFile(temporary, content, mode);
  renameSync(temporary, absolute);
}

/** Publishes a flushed temporary file by a hard link, which fails rather than replaces. True if this call wrote it. */
export function publishOnce(path: string, text: string): boolean {
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  const temporary = join(dirname(path), `.${randomUUID()}`);
  const descriptor = openSync(temporary, 'wx', 0o600);
  try {
    writeFileSync(descriptor, text);
    fdatasyncSync(descriptor);
    linkSync(temporary, path);
    return true;
  } catch (error) {
    if (codeOf(error) === 'EEXIST') return false;
    throw error;
  } finally {
    closeSync(descriptor);
    unlinkSync(temporary);
  }
}

type Moded = Pick<Stats, 'mode'>;
const hasType =
  (type: number) =>
  ({ mode }: Moded) =>
    (mode & constants.S_IFMT) === type;
export const isFile = hasType(constants.S_IFREG);
export const isFolder = hasType(constants.S_IFDIR);
export const isLink = hasType(constants.S_IFLNK);
