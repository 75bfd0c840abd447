import { randomUUID } from 'node:crypto';
import type { Stats } from 'node:fs';
import {
  accessSync,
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
  readSync,
  realpathSync,
  renameSync,
  rmSync,
  statSync,
  unlinkSync,
  writeFileSync,
} from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { codeOf, refuse } from '../core/errors.js';
import { formatBytes, LIMITS } from '../core/limits.js';
import { quote } from '../core/text.js';
import { isDoubtful, namesFrom, osPath } from './file-names.js';

const isAbsent = (error: unknown) =>
  ['ENOENT', 'ENOTDIR', 'ELOOP', 'ENAMETOOLONG', 'ERR_INVALID_ARG_VALUE'].includes(codeOf(error) ?? '');

export const isDenied = (error: unknown): boolean => ['EACCES', 'EPERM'].includes(codeOf(error) ?? '');

export const refuseUnreadable = (path: string): never =>
  refuse(
    'path-unreadable',
    `${quote(path)} cannot be read with this user's permissions. Make it readable, or remove it.`,
  );

/** Runs a file operation, with undefined for a path that is not there. */
export function ifPresent<T>(operation: () => T): T | undefined {
  try {
    return operation();
  } catch (error) {
    if (isAbsent(error)) return undefined;
    throw error;
  }
}

export function statOf(absolute: string): Stats | undefined {
  try {
    return lstatSync(osPath(absolute), { throwIfNoEntry: false });
  } catch (error) {
    if (isAbsent(error)) return undefined;
    throw error;
  }
}

interface FolderEntry {
  name: string;
  isDirectory(): boolean;
}

export function entriesIn(folder: string): FolderEntry[] {
  const entries = ifPresent(() => readdirSync(osPath(folder), { withFileTypes: true })) ?? [];
  if (!entries.some(({ name }) => isDoubtful(name))) return entries;
  return readdirSync(osPath(folder), 'buffer')
    .map(namesFrom)
    .map((name) => ({ name, isDirectory: () => statOf(`${folder}/${name}`)?.isDirectory() === true }));
}

export const namesIn = (folder: string): string[] => entriesIn(folder).map(({ name }) => name);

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

export interface WalkOptions {
  /** Chooses the folders. By default, all but `.git`. */
  enter?(path: string, name: string): boolean;
  /** Told of a folder that may not be listed. By default that is refused. */
  denied?(path: string): void;
}

/** Visits everything but folders, without following links. */
export function walk(root: string, folder: string, visit: (path: string) => void, options: WalkOptions = {}): void {
  const { enter = (_, name) => name !== '.git', denied = refuseUnreadable } = options;
  const list = (path: string) => {
    try {
      return entriesIn(path === '' ? root : `${root}/${path}`);
    } catch (error) {
      if (!isDenied(error)) throw error;
      denied(path);
      return [];
    }
  };
  const pending = [folder];
  let seen = 0;
  for (let current = pending.pop(); current !== undefined; current = pending.pop()) {
    for (const entry of list(current)) {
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
  const stats = ifPresent(() => statSync(osPath(absolute)));
  if (!stats?.isFile()) return refuse('file-not-found', `There is no file ${name}.`);
  if (stats.size > most) refuse('too-large', `${name} is larger than ${formatBytes(most)}.`);
  return readFileSync(osPath(absolute));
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
export function publishOnce(path: string, text: string, { shared = false } = {}): boolean {
  mkdirSync(dirname(path), { recursive: true, mode: shared ? 0o777 : 0o700 });
  const temporary = join(dirname(path), `.${randomUUID()}`);
  const descriptor = openSync(temporary, 'wx', shared ? 0o644 : 0o600);
  try {
    writeFileSync(descriptor, text);
    if (text !== '') fdatasyncSync(descriptor);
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

export function isWritable(path: string): boolean {
  try {
    accessSync(path, constants.W_OK);
    return true;
  } catch {
    return false;
  }
}

export const removeFolder = (folder: string): void => rmSync(folder, { recursive: true, force: true, maxRetries: 3 });

export function makeFolder(absolute: string): void {
  mkdirSync(absolute, { recursive: true });
}

export const appendText = (absolute: string, text: string): void => writeFileSync(absolute, text, { flag: 'a' });

/** The real path of whatever a stray text names, with what is there. Undefined where there is nothing that we may see. */
export function lookUp(path: string): { real: string; stats: Stats } | undefined {
  try {
    const real = realpathSync.native(path);
    return { real, stats: statSync(real) };
  } catch (error) {
    if (isAbsent(error) || isDenied(error)) return undefined;
    throw error;
  }
}

/** The first bytes of a file as text, or nothing if it is no regular file. */
export function startOf(path: string, bytes: number): string {
  if (!statOf(path)?.isFile()) return '';
  const file = openSync(osPath(path), 'r');
  try {
    const buffer = Buffer.alloc(bytes);
    return buffer.toString('utf8', 0, readSync(file, buffer));
  } finally {
    closeSync(file);
  }
}
