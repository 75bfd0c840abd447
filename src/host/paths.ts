import { createReadStream, readFileSync, type Stats } from 'node:fs';
import { isAbsolute, join, relative, resolve, sep } from 'node:path';
import { refuse } from '../core/errors.js';
import { formatBytes, LIMITS } from '../core/limits.js';
import { quote } from '../core/text.js';
import { osPath } from './file-names.js';
import { isDenied, realPath, refuseUnreadable, statOf, writeAtomically } from './files.js';

/** The only folder of a workspace that the server writes to. */
export const OWN_FOLDER = '.gatewright';

export const OWN_PREFIX = `${OWN_FOLDER}/`;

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

function reachable(root: string, absolute: string): string {
  try {
    return realPath(absolute);
  } catch (error) {
    if (!isDenied(error)) throw error;
    const path = within(root, absolute);
    return path === undefined ? absolute : refuseUnreadable(path);
  }
}

/** The same refusal whether or not an outside path exists, so that nothing is learned about it. */
export function confine(root: string, given: string): string {
  const path = within(root, reachable(root, resolve(root, given)));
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

export function workspaceFolder(root: string, given: string): string | undefined {
  const absolute = join(root, confine(root, given));
  return statOf(absolute)?.isDirectory() ? absolute : undefined;
}

export function streamOf({ path, absolute, stats }: WorkspaceFile, signal?: AbortSignal): AsyncIterable<Uint8Array> {
  if (stats.size > LIMITS.streamedFileBytes)
    refuse('too-large', `${quote(path)} is larger than ${formatBytes(LIMITS.streamedFileBytes)}.`);
  return (async function* () {
    if (stats.size <= 256 * 1024) yield readFileSync(osPath(absolute));
    else yield* createReadStream(osPath(absolute), { highWaterMark: 64 * 1024, signal });
  })();
}

/** Where a file of our own folder lies. No part of the way there may be a link. */
export function ownFile(root: string, name: string): { path: string; absolute: string } {
  const path = `${OWN_FOLDER}/${name}`;
  const absolute = join(root, path);
  if (realPath(absolute) !== absolute || statOf(absolute)?.isSymbolicLink())
    refuse('path-outside-root', `${path} passes through a link. Remove the link.`);
  return { path, absolute };
}

export function writeOwnFile(root: string, name: string, content: string | Uint8Array): string {
  const { path, absolute } = ownFile(root, name);
  writeAtomically(absolute, content);
  return path;
}
