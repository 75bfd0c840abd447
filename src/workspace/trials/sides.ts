import { join, posix } from 'node:path';
import type { Change } from '../../core/change.js';
import type { Matcher } from '../../core/globs.js';
import { LIMITS } from '../../core/limits.js';
import { groupBy } from '../../core/order.js';
import type { Sides } from '../../experiments/sides.js';
import { sideOf } from '../../experiments/sides.js';
import { readBounded, statOf } from '../../host/files.js';
import { isDependencyFolder } from '../scan/protected-paths.js';
import type { Materials } from './scratch.js';

/** What the ignored entries of a workspace hold besides code. */
const isLitter = (root: string, path: string) =>
  /\.(pyc|log|DS_Store|tsbuildinfo)$/.test(path) ||
  path.split('/').some((name) => isDependencyFolder(join(root, path), name));

/** Splits a change into its source side and its test side. */
export async function sidesOf(
  { workspace, git, source, installs, shared }: Materials,
  changes: readonly Change[],
  ignored: readonly string[],
  isTestFile: Matcher,
): Promise<Sides> {
  const { root } = workspace;
  const isInstalled = (path: string) => installs.some((folder) => `${path}/`.startsWith(`${folder}/`));
  const added = new Set(changes.filter(({ before }) => before === undefined).map(({ path }) => path));
  const bySide = groupBy(
    changes.filter(({ path }) => !isInstalled(path)),
    ({ path, before, after }) => {
      const side = sideOf(path, isTestFile);
      if (side !== 'both') return side;
      if (before !== undefined && after !== undefined)
        return statOf(join(root, path))?.isFile() && !before.includes(':') ? side : 'source';
      // A manifest that comes or goes with its package is source. One that appears beside old code only sets the runner up.
      const folder = path.slice(0, -posix.basename(path).length);
      const isNewPackage = source.files.startingWith(folder).every((one) => added.has(one));
      return before === undefined && !isNewPackage ? side : 'source';
    },
  );
  const manifests: Sides['manifests'] = [];
  for (const { path, before } of bySide.get('both') ?? []) {
    const [base] = await git.blobs(before === undefined ? [] : [before]);
    manifests.push({
      path,
      base: base?.toString(),
      change: readBounded(join(root, path), path, LIMITS.documentBytes).toString(),
    });
  }
  return {
    source: bySide.get('source') ?? [],
    tests: bySide.get('tests') ?? [],
    manifests,
    unseen: ignored
      .map((path) => path.replace(/\/$/, ''))
      .filter(
        (path) =>
          isTestFile(path) &&
          !isInstalled(path) &&
          !shared.includes(path) &&
          !source.isGenerated(path) &&
          !isLitter(root, path),
      ),
  };
}
