/** UTF-16 code-unit order, so that no digest depends on a locale. */
export function compareText(a: string, b: string): number {
  if (a === b) return 0;
  return a < b ? -1 : 1;
}

export const sortedSet = (values: Iterable<string>): string[] => [...new Set(values)].sort();

export function sortBy<T>(values: Iterable<T>, key: (value: T) => string): T[] {
  return [...values].sort((a, b) => compareText(key(a), key(b)));
}

export function firstRepeat(values: Iterable<string>): string | undefined {
  const seen = new Set<string>();
  for (const value of values) {
    if (seen.has(value)) return value;
    seen.add(value);
  }
  return undefined;
}

export function groupBy<T, Key = string>(values: Iterable<T>, key: (value: T) => Key): Map<Key, T[]> {
  const groups = new Map<Key, T[]>();
  for (const value of values) {
    const group = groups.get(key(value));
    if (group) group.push(value);
    else groups.set(key(value), [value]);
  }
  return groups;
}

/** Takes one from each list in turn. */
export function inTurns<T>(lists: readonly (readonly T[])[]): T[] {
  const longest = lists.reduce((most, { length }) => Math.max(most, length), 0);
  return Array.from({ length: longest }, (_, at) => lists.flatMap((list) => list.slice(at, at + 1))).flat();
}

/** The first of those that have one key. */
export const distinctBy = <T>(values: Iterable<T>, key: (value: T) => string): T[] =>
  [...groupBy(values, key).values()].flatMap((group) => group.slice(0, 1));

/** From the shortest key up. */
export const bySize = <T>(values: readonly T[], key: (value: T) => string): T[] =>
  values
    .map((value) => ({ value, text: key(value) }))
    .sort((a, b) => a.text.length - b.text.length || compareText(a.text, b.text))
    .map(({ value }) => value);
