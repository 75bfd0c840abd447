import type { Line } from '../change/file-diff.js';
import { groupBy } from '../core/order.js';
import { languageOf } from '../languages/languages.js';
import type { Question } from './experiment.js';
import type { Edit } from './trial.js';

// Tests of one version can run on the source of the other, although modules were moved and names were changed.

const WORD = /[\p{L}_$][\p{L}\d_$]*/gu;
/** A test's title, and the module of an import. */
const NO_NAME = /\b(?:test|it|describe|suite)(?:\.\w+)*\(\s*(['"`]).*?\1|['"][^'"\s]*\/[^'"\s]*['"]|^from [\w.]+/;

/** Lets each moved module be found at the path that it has in the other version. `source` is the version that the tree has. */
export const followingMoves = ({ diffs }: Pick<Question, 'diffs'>, source: 'base' | 'change'): Edit[] =>
  diffs.source.flatMap(({ path: now, origin }): Edit[] => {
    if (!origin) return [];
    const { path, target } = source === 'change' ? { path: origin, target: now } : { path: now, target: origin };
    const forwarding = languageOf(path)?.forwarding?.(path, target);
    if (!forwarding) return [];
    return [forwarding === 'link' ? { kind: 'link', path, target } : { kind: 'write', path, ...forwarding }];
  });

/** By a name that the source drops, the new one that its tests now have in the same places. */
export function changedNames({ diffs, code: { names } }: Question): Map<string, string> {
  const gone = new Set(names.gone);
  const fresh = new Set(names.fresh);
  const among = (set: ReadonlySet<string>, lines: readonly Line[]) =>
    lines.flatMap(({ text }) => text.match(WORD) ?? []).filter((word) => set.has(word));
  const pairs = diffs.tests.flatMap(({ removed, added }) => {
    const hunks = groupBy(added, ({ hunk }) => hunk);
    return [...groupBy(removed, ({ hunk }) => hunk)].flatMap(([hunk, lines]) => {
      const old = among(gone, lines);
      const now = among(fresh, hunks.get(hunk) ?? []);
      return old.length === now.length ? old.map((name, at) => ({ name, became: now[at] ?? '' })) : [];
    });
  });
  // An import that is sorted anew may pair two names wrongly, so the most frequent pair counts.
  const byCount = [...groupBy(pairs, ({ name, became }) => `${name} ${became}`).values()].sort(
    (a, b) => a.length - b.length,
  );
  return new Map(byCount.flatMap((same) => same.slice(0, 1)).map(({ name, became }) => [name, became]));
}

/** The base's tests with the new names. A test keeps its title, and so its name in a report. */
export const followingNames = ({ diffs, sides }: Question, names: ReadonlyMap<string, string>): Edit[] =>
  diffs.tests.flatMap(({ path, origin = path, before }): Edit[] => {
    const text = before.replace(
      new RegExp(`${NO_NAME.source}|${WORD.source}`, 'gmu'),
      (word) => names.get(word) ?? word,
    );
    return text === before || sides.inline.some((one) => one.path === path)
      ? []
      : [{ kind: 'write', path: origin, text }];
  });
