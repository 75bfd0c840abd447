import { posix } from 'node:path';
import type { Change } from '../core/change.js';
import type { Matcher } from '../core/globs.js';
import { sortedSet } from '../core/order.js';
import { isSharedManifest, mixManifest } from './manifests.js';

/** Which version of one side a tree has. */
export type Version = 'base' | 'change';

export interface Sides {
  source: Change[];
  tests: Change[];
  /** Changed manifests that both sides have a part in, with the text of each version. */
  manifests: { path: string; base: string | undefined; change: string }[];
  /** Files of the test side that git ignores. The change's own run saw them, and no scratch tree has them. */
  unseen: string[];
}

/** What a tree holds where it differs from the base: a file as the workspace has it, some text, or nothing. */
export type Overlay = Map<string, 'workspace' | { text: string } | null>;

const ALWAYS_SOURCE = /(^|\/)(Cargo\.toml|go\.mod|pom\.xml)$/;
const DEPENDENCY_FILE =
  /(^|\/)(package(-lock)?\.json|npm-shrinkwrap\.json|pnpm-(lock|workspace)\.yaml|[\w.-]*\.lockb?|pyproject\.toml|setup\.(py|cfg)|Pipfile|(requirements|constraints)[\w./-]*\.(txt|in)|Cargo\.toml|go\.(mod|sum|work)|pom\.xml|build\.gradle(\.kts)?|libs\.versions\.toml|Gemfile|composer\.json|[\w.-]+\.csproj)$/;

/** A manifest or a lock file. */
export const isDependencyFile = (path: string): boolean => DEPENDENCY_FILE.test(path);

/** A manifest among a test's fixtures is a fixture. One that `testFiles` matches by its own name is shared. */
export function sideOf(path: string, isTestFile: Matcher): 'source' | 'tests' | 'both' {
  if (!isTestFile(path)) return 'source';
  const isFixture = /(^|\/)(_*fixtures?_*|testdata)\//.test(path);
  if (ALWAYS_SOURCE.test(path) && !isFixture) return 'source';
  return isSharedManifest(path) && !isFixture ? 'both' : 'tests';
}

export const changesSource = ({ source, manifests }: Sides): boolean =>
  source.length > 0 || manifests.some(({ path, base, change }) => mixManifest(path, change, base) !== base);

/** The files whose test side differs from the base's. */
export const changedTestFiles = ({ tests, manifests, unseen }: Sides): string[] => [
  ...tests.map(({ path }) => path),
  ...manifests.filter(({ path, base, change }) => mixManifest(path, change, base) !== change).map(({ path }) => path),
  ...unseen,
];

export function overlayOf(sides: Sides, source: Version, tests: Version): Overlay {
  const overlay: Overlay = new Map();
  const taken = [...(source === 'change' ? sides.source : []), ...(tests === 'change' ? sides.tests : [])];
  for (const { path, after } of taken) overlay.set(path, after === undefined ? null : 'workspace');
  for (const manifest of sides.manifests) {
    const text = mixManifest(manifest.path, manifest[source], manifest[tests]);
    overlay.set(manifest.path, text === undefined ? null : { text });
  }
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
    ...source.filter(
      ({ path, before }) => before === undefined && (isSharedManifest(path) || ALWAYS_SOURCE.test(path)),
    ),
  ];
  return sortedSet(added.map(({ path }) => posix.dirname(path))).filter(
    (folder) =>
      folder !== '.' &&
      !commandFolders.some((around) => isWithin(folder, around)) &&
      tests.some(({ path, after }) => after !== undefined && isWithin(path, folder)),
  );
}
