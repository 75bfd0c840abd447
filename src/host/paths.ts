import { randomUUID } from 'node:crypto';
import {
  createReadStream,
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  realpathSync,
  renameSync,
  type Stats,
  statSync,
  writeFileSync,
} from 'node:fs';
import { basename, dirname, isAbsolute, join, relative, resolve, sep } from 'node:path';
import picomatch from 'picomatch';
import { codeOf, refuse } from '../core/errors.js';
import { formatBytes, LIMITS } from '../core/limits.js';
import { quote } from '../core/text.js';

/** The only folder of a workspace that the server writes to. */
export const OWN_FOLDER = '.gatewright';

export interface WorkspaceFile {
  /** Relative to the root, with forward slashes. */
  path: string;
  absolute: string;
  stats: Stats;
}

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
export const isSettled = (stats: Stats, now: number): boolean =>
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

/** The path within the root, or undefined if it lies outside. */
export function within(root: string, absolute: string): string | undefined {
  const path = relative(root, absolute);
  return path === '..' || path.startsWith(`..${sep}`) || isAbsolute(path) ? undefined : path.split(sep).join('/');
}

/** The same refusal whether or not an outside path exists, so that nothing is learned about it. */
function confine(root: string, given: string): string {
  const path = within(root, realPath(resolve(root, given)));
  if (path === undefined || /(^|\/)\.git(\/|$)/i.test(path)) {
    const named = isAbsolute(given) || given.includes('..') ? 'That path' : quote(given);
    return refuse(
      'path-outside-root',
      `${named} leads outside the workspace or into .git. Put the file inside the workspace.`,
    );
  }
  return path;
}

export function workspaceFile(root: string, given: string): WorkspaceFile {
  const path = confine(root, given);
  const absolute = join(root, path);
  const stats = statOf(absolute) ?? refuse('file-not-found', `There is no file ${quote(path)} in the workspace.`);
  if (!stats.isFile())
    refuse(
      'not-a-file',
      `${quote(path || '.')} is not a regular file. For the files in a folder, use a glob such as ${quote(`${path}/*.xml`)}.`,
    );
  return { path, absolute, stats };
}

export function workspaceFolder(root: string, given: string): string {
  const absolute = join(root, confine(root, given));
  return statOf(absolute)?.isDirectory()
    ? absolute
    : refuse('file-not-found', `There is no folder ${quote(given)} in the workspace.`);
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

const tidy = (pattern: string) => pattern.replace(/^\.?\/+/, '').replace(/\/+$/, '');

/** Matches paths against globs. A pattern covers all below what it names, and one that starts with `!` takes paths back out. */
export function matcher(patterns: readonly string[]): (path: string) => boolean {
  const compile = (some: string[]) => {
    const glob = picomatch(
      some.flatMap((pattern) => [pattern, `${pattern}/**`]),
      { dot: true, flags: 's' },
    );
    return (path: string) => glob(path) || some.some((pattern) => path.startsWith(`${pattern}/`));
  };
  const included = patterns
    .filter((pattern) => !pattern.startsWith('!'))
    .map(tidy)
    .filter(Boolean);
  const includes = compile(included);
  const excludes = compile(
    patterns
      .filter((pattern) => pattern.startsWith('!'))
      .map((pattern) => tidy(pattern.slice(1)))
      .filter(Boolean),
  );
  return (path) => includes(path) && !excludes(path);
}

/** What is on disk for some globs, ignored or not. Only the folders that could hold a match are listed. */
export function findPaths(root: string, patterns: readonly string[]): string[] {
  const matches = matcher(patterns);
  const found = new Set<string>();
  const visit = (path: string) => matches(path) && found.add(path);
  for (const pattern of patterns.filter((one) => !one.startsWith('!')).map(tidy)) {
    if (statOf(join(root, pattern))?.isDirectory() === false) visit(pattern);
    const { base, glob } = picomatch.scan(pattern, { unescape: true });
    if (base.split('/').includes('..')) continue;
    const depth = glob.includes('**') || glob.includes('{') ? Infinity : pattern.split('/').length;
    walk(root, base, visit, (path, name) => name !== '.git' && (path.split('/').length < depth || matches(path)));
  }
  return [...found].sort();
}

/** The files that a path or glob names; none if nothing matches. */
export function expand(root: string, given: string): WorkspaceFile[] {
  const { base, glob } = picomatch.scan(given);
  if (glob === '' || statOf(resolve(root, given)))
    return statOf(join(root, confine(root, given))) ? [workspaceFile(root, given)] : [];
  const pattern = [confine(root, base || '.'), glob].filter(Boolean).join('/');
  const paths = findPaths(root, [pattern]).filter(picomatch(pattern, { dot: true }) as (path: string) => boolean);
  if (paths.length > LIMITS.evidenceFiles)
    refuse('too-large', `${quote(pattern)} matches more than ${LIMITS.evidenceFiles} files.`);
  return paths.map((path) => workspaceFile(root, path));
}

export function readBounded(absolute: string, name: string, most: number): Buffer {
  const stats = ifPresent(() => statSync(absolute));
  if (!stats?.isFile()) return refuse('file-not-found', `There is no file ${name}.`);
  if (stats.size > most) refuse('too-large', `${name} is larger than ${formatBytes(most)}.`);
  return readFileSync(absolute);
}

export function streamOf({ path, absolute, stats }: WorkspaceFile, signal?: AbortSignal): AsyncIterable<Uint8Array> {
  if (stats.size > LIMITS.streamedFileBytes)
    refuse('too-large', `${quote(path)} is larger than ${formatBytes(LIMITS.streamedFileBytes)}.`);
  return (async function* () {
    if (stats.size <= 256 * 1024) yield readFileSync(absolute);
    else yield* createReadStream(absolute, { highWaterMark: 64 * 1024, signal });
  })();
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

export function writeOwnFile(root: string, name: string, content: string): string {
  const path = `${OWN_FOLDER}/${name}`;
  if (realPath(join(root, path)) !== join(root, path))
    refuse('path-outside-root', `${path} passes through a link. Remove the link.`);
  writeAtomically(join(root, path), content);
  return path;
}

/** The files that a caller names. Each path or glob must find one. */
export function namedFiles(root: string, patterns: readonly string[] = []): WorkspaceFile[] {
  const files = patterns.flatMap((pattern) => {
    const found = expand(root, pattern);
    return found.length > 0 ? found : [workspaceFile(root, pattern)];
  });
  return [...new Map(files.map((file) => [file.path, file])).values()];
}
