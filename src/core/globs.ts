import picomatch from 'picomatch';

export const tidyPattern = (pattern: string) => pattern.replace(/^\.?\/+/, '').replace(/\/+$/, '');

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
    .map(tidyPattern)
    .filter(Boolean);
  const includes = compile(included);
  const excludes = compile(
    patterns
      .filter((pattern) => pattern.startsWith('!'))
      .map((pattern) => tidyPattern(pattern.slice(1)))
      .filter(Boolean),
  );
  return (path) => includes(path) && !excludes(path);
}
