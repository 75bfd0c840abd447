import { posix } from 'node:path';
import type { Change } from '../core/files/change.js';
import type { Matcher } from '../core/globs.js';
import { sortedSet } from '../core/order.js';
import { manifestAt } from '../toolchains/toolchains.js';
import { isFixture } from './code-files.js';
import { mixManifest, parseManifest } from './manifests.js';
import type { ChangedText } from './renames.js';

/** Which version of one side a tree has. */
export type Version = 'base' | 'change';

export interface Inline extends ChangedText {
  newSource: string;
  newTests: string;
}

export interface Sides {
  source: Change[];
  tests: Change[];
  /** Changed manifests that both sides have a part in, with the text of each version. */
  manifests: { path: string; base: string | undefined; change: string }[];
  /** Source files whose inner tests changed, each as it is with the tests of the other version. They are not among `source`. */
  inline: Inline[];
  /** Such manifests of which a version does not parse, so that their sides cannot be told apart. They are among `source`. */
  unparsed: Change[];
  /** Files of the test side that git ignores. The change's own run saw them, and no scratch tree has them. */
  unseen: string[];
}

/** What a tree holds where it differs from the base: a file as the workspace has it, some text, or nothing. */
export type Overlay = Map<string, 'workspace' | { text: string } | null>;

/** A manifest among a test's fixtures is a fixture. One that `testFiles` matches by its own name is shared. */
export function sideOf(path: string, isTestFile: Matcher): 'source' | 'tests' | 'both' {
  if (!isTestFile(path)) return 'source';
  const manifest = isFixture(path) ? undefined : manifestAt(path);
  if (manifest?.isSourceWhole) return 'source';
  return manifest?.shared ? 'both' : 'tests';
}

export interface ChangedFiles {
  changes: readonly Change[];
  isTestFile: Matcher;
  /** The texts of the changed files of both sides that are plain files. */
  manifests: readonly ChangedText[];
  inline: Inline[];
  /** The change's files below a folder. */
  pathsIn(folder: string): readonly string[];
}

/** Splits a change into its source side and its test side. */
export function splitSides(
  { changes, isTestFile, manifests, inline, pathsIn }: ChangedFiles,
  unseen: string[] = [],
): Sides {
  const added = new Set(changes.filter(({ before }) => before === undefined).map(({ path }) => path));
  // A manifest that comes or goes with its package is source. One that appears beside old code only sets the runner up.
  const comesWithPackage = (path: string) =>
    added.has(path) && pathsIn(path.slice(0, -posix.basename(path).length)).every((one) => added.has(one));
  const shared = manifests.filter(({ path, after }) => after !== undefined && !comesWithPackage(path));
  const parses = ({ path, old, now }: ChangedText) => [old, now].every((text) => !text || parseManifest(path, text));
  const mixed = shared.filter(parses);
  const isTests = ({ path }: Change) => sideOf(path, isTestFile) === 'tests';
  return {
    source: changes.filter(
      (change) => !isTests(change) && ![...mixed, ...inline].some(({ path }) => path === change.path),
    ),
    inline,
    tests: changes.filter(isTests),
    manifests: mixed.map(({ path, old, now }) => ({ path, base: added.has(path) ? undefined : old, change: now })),
    unparsed: shared.filter((manifest) => !mixed.includes(manifest)),
    unseen,
  };
}

export const changesSource = ({ source, manifests, inline }: Sides): boolean =>
  source.length > 0 ||
  inline.some(({ old, newSource }) => newSource !== old) ||
  manifests.some(({ path, base, change }) => mixManifest(path, change, base) !== base);

/** The files whose test side differs from the base's. */
export const changedTestFiles = ({ tests, manifests, inline, unseen }: Sides): string[] => [
  ...[...tests, ...inline].map(({ path }) => path),
  ...manifests.filter(({ path, base, change }) => mixManifest(path, change, base) !== change).map(({ path }) => path),
  ...unseen,
];

export const isUnchanged = (sides: Sides): boolean => !changesSource(sides) && changedTestFiles(sides).length === 0;

export function overlayOf(sides: Sides, source: Version, tests: Version): Overlay {
  const overlay: Overlay = new Map();
  const taken = [...(source === 'change' ? sides.source : []), ...(tests === 'change' ? sides.tests : [])];
  for (const { path, after } of taken) overlay.set(path, after === undefined ? null : 'workspace');
  for (const manifest of sides.manifests) {
    const text = mixManifest(manifest.path, manifest[source], manifest[tests]);
    overlay.set(manifest.path, text === undefined ? null : { text });
  }
  for (const { path, newSource, newTests } of source === 'base' && tests === 'base' ? [] : sides.inline)
    overlay.set(path, source === tests ? 'workspace' : { text: source === 'change' ? newSource : newTests });
  return overlay;
}

/** The folders of new packages with tests, where each test command has a folder of its own and none is around them. */
export function packagesOutside(
  { source, tests, manifests }: Sides,
  commandFolders: readonly (string | undefined)[],
): string[] {
  const isWithin = (path: string, folder = '.') => !posix.relative(folder, path).startsWith('..');
  const added = [
    ...manifests.filter(({ base }) => base === undefined),
    ...source.filter(({ path, before }) => before === undefined && manifestAt(path)),
  ];
  return sortedSet(added.map(({ path }) => posix.dirname(path))).filter(
    (folder) =>
      folder !== '.' &&
      !commandFolders.some((around) => isWithin(folder, around)) &&
      tests.some(({ path, after }) => after !== undefined && isWithin(path, folder)),
  );
}
