import fillRange from 'fill-range';
import picomatch from 'picomatch';

export type Matcher = (path: string) => boolean;

export interface MatchOptions {
  /** As git's `core.ignorecase`. */
  ignoreCase?: boolean | undefined;
}

export const tidyPattern = (pattern: string) => pattern.replace(/^\.?\/+/, '').replace(/\/+$/, '');

/** Folders such as `(admin)` and `[id]` are real names, so brackets match as themselves as well as by their glob meaning. */
const readingsOf = (pattern: string) =>
  new Set([pattern, pattern.replace(/(?<!\\)[()]/g, '\\$&'), pattern.replace(/(?<!\\)[()[\]]/g, '\\$&')]);

/** picomatch would turn `{1..12}` into a class of characters. */
const expandRange = (from: string, to: string) => `(?:${fillRange(from, to, { toRegex: true })})`;

/** Matches whole paths against globs, and nothing below them. */
export function exactMatcher(patterns: readonly string[], { ignoreCase }: MatchOptions = {}): Matcher {
  const options = { dot: true, flags: ignoreCase ? 'si' : 's', expandRange };
  const expressions = patterns
    .flatMap((pattern) => [...readingsOf(pattern)])
    .map((reading) => picomatch.makeRe(reading, options));
  return (path) => patterns.includes(path) || expressions.some((expression) => expression.test(path));
}

function coveringMatcher(patterns: readonly string[], options: MatchOptions): Matcher {
  const tidy = patterns.map(tidyPattern).filter(Boolean);
  const starts = tidy.map((pattern) => (options.ignoreCase ? '' : splitPattern(pattern).base));
  const folders = tidy.map((pattern) => `${pattern}/`);
  const glob = exactMatcher(
    tidy.flatMap((pattern) => [pattern, `${pattern}/**`]),
    options,
  );
  return (path) =>
    (starts.some((start) => path.startsWith(start)) && glob(path)) || folders.some((folder) => path.startsWith(folder));
}

export const isExclusion = (pattern: string): boolean => pattern.startsWith('!');

/** Matches paths against globs. A pattern covers all below what it names, and one that starts with `!` takes paths back out. */
export function matcher(patterns: readonly string[], options: MatchOptions = {}): Matcher {
  if (patterns.length === 0) return () => false;
  const includes = coveringMatcher(
    patterns.filter((pattern) => !isExclusion(pattern)),
    options,
  );
  const excludes = coveringMatcher(
    patterns.filter(isExclusion).map((pattern) => pattern.slice(1)),
    options,
  );
  return (path) => includes(path) && !excludes(path);
}

/** The folders of a pattern before its first wildcard, and the rest. */
export function splitPattern(pattern: string): { base: string; glob: string } {
  const { base, glob } = picomatch.scan(pattern);
  return { base: base.replace(/\\(.)/g, '$1'), glob };
}
