import { createReadStream, readFileSync, type Stats } from 'node:fs';
import { isAbsolute, join, relative, resolve, sep } from 'node:path';
import picomatch from 'picomatch';
import { refuse } from '../core/errors.js';
import { matcher, tidyPattern } from '../core/globs.js';
import { formatBytes, LIMITS } from '../core/limits.js';
import { quote } from '../core/text.js';
import { realPath, statOf, walk, writeAtomically } from './files.js';

/** The only folder of a workspace that the server writes to. */
export const OWN_FOLDER = '.gatewright';

export interface WorkspaceFile {
  /** Relative to the root, with forward slashes. */
  path: string;
  absolute: string;
  stats: Stats;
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

/** What is on disk for some globs, ignored or not. Only the folders that could hold a match are listed. */
export function findPaths(root: string, patterns: readonly string[]): string[] {
  const matches = matcher(patterns);
  const found = new Set<string>();
  const visit = (path: string) => matches(path) && found.add(path);
  for (const pattern of patterns.filter((one) => !one.startsWith('!')).map(tidyPattern)) {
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

export function streamOf({ path, absolute, stats }: WorkspaceFile, signal?: AbortSignal): AsyncIterable<Uint8Array> {
  if (stats.size > LIMITS.streamedFileBytes)
    refuse('too-large', `${quote(path)} is larger than ${formatBytes(LIMITS.streamedFileBytes)}.`);
  return (async function* () {
    if (stats.size <= 256 * 1024) yield readFileSync(absolute);
    else yield* createReadStream(absolute, { highWaterMark: 64 * 1024, signal });
  })();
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
