import { isAbsolute, join, posix, resolve } from 'node:path';
import { attempt, GatewrightError, refuse } from '../core/errors.js';
import type { MatchOptions } from '../core/globs.js';
import { exactMatcher, isExclusion, matcher, splitPattern, tidyPattern } from '../core/globs.js';
import { LIMITS } from '../core/limits.js';
import { quote } from '../core/text.js';
import { namesIn, statOf, walk } from './files.js';
import type { WorkspaceFile } from './paths.js';
import { confine, workspaceFile } from './paths.js';

/** A folder that patterns are matched in. */
export interface Place extends MatchOptions {
  root: string;
  /** The folder within it that a person at a shell names paths from. */
  cwd?: string | undefined;
}

interface Search {
  /** Whether to look in a folder for the sake of one pattern. */
  enter?(path: string, name: string, pattern: string): boolean;
  denied?(path: string): void;
}

/** The spellings on disk of a path without wildcards. */
function spellingsOf({ root, ignoreCase }: Place, base: string): string[] {
  if (!ignoreCase || base === '') return [base];
  return base.split('/').reduce(
    (folders, wanted) =>
      folders.flatMap((folder) =>
        namesIn(join(root, folder))
          .filter((name) => name.toLowerCase() === wanted.toLowerCase())
          .map((name) => posix.join(folder, name)),
      ),
    [''],
  );
}

/** What is on disk for some globs, ignored or not. Only the folders that could hold a match are listed. */
export function findPaths(place: Place, patterns: readonly string[], search: Search = {}): string[] {
  const { root } = place;
  const { enter = () => true, denied = () => undefined } = search;
  const matches = matcher(patterns, place);
  const found = new Set<string>();
  const visit = (path: string) => matches(path) && found.add(path);
  for (const pattern of patterns.filter((one) => !isExclusion(one)).map(tidyPattern)) {
    const { base, glob } = splitPattern(pattern);
    if (base.split('/').includes('..')) continue;
    const depth = glob.includes('**') || glob.includes('{') ? Infinity : pattern.split('/').length;
    const mayHold = (path: string, name: string) =>
      name !== '.git' && (path.split('/').length < depth || matches(path)) && enter(path, name, pattern);
    for (const start of spellingsOf(place, base)) {
      walk(root, start, visit, { enter: mayHold, denied });
      if (glob === '' && statOf(join(root, start))?.isDirectory() === false) visit(start);
    }
  }
  return [...found].sort();
}

/** The files that a path or glob names; none if nothing matches. */
export function expand(place: Place, named: string): WorkspaceFile[] {
  const { root } = place;
  // The root's own name may have brackets in it.
  const given = named.startsWith(`${root}/`) ? named.slice(root.length + 1) : named;
  const { base, glob } = splitPattern(given);
  const folder = confine(root, glob === '' ? given : base || '.');
  const isLiteral = glob === '' ? statOf(join(root, folder)) : statOf(resolve(root, given));
  if (isLiteral) return [workspaceFile(root, given)];
  if (glob === '' && !place.ignoreCase) return [];
  const pattern = [folder, glob].filter(Boolean).join('/');
  const paths = findPaths(place, [pattern]).filter(exactMatcher([pattern], place));
  if (paths.length > LIMITS.evidenceFiles)
    refuse('too-large', `${quote(pattern)} matches more than ${LIMITS.evidenceFiles} files.`);
  return paths.map((path) => workspaceFile(root, path));
}

/** A caller's path starts from the folder that they are in, unless it leads to something only from the root. */
export function fromCaller(place: Place, given: string): string {
  if (!place.cwd || isAbsolute(given)) return given;
  const near = posix.join(place.cwd, given);
  const leadsSomewhere = (path: string) => {
    const files = attempt(() => expand(place, path));
    return !(files instanceof GatewrightError) && files.length > 0;
  };
  return leadsSomewhere(near) || !leadsSomewhere(given) ? near : given;
}

/** The files that a caller names. Each path or glob must find one. */
export function namedFiles(place: Place, patterns: readonly string[] = []): WorkspaceFile[] {
  const files = patterns
    .map((given) => fromCaller(place, given))
    .flatMap((pattern) => {
      const found = expand(place, pattern);
      return found.length > 0 ? found : [workspaceFile(place.root, pattern)];
    });
  return [...new Map(files.map((file) => [file.path, file])).values()];
}
