import { readFileSync, statSync } from 'node:fs';
import { basename, join, posix } from 'node:path';
import { sortedSet } from '../../core/order.js';
import { ifPresent, namesIn, realPath, statOf } from '../../host/files.js';
import { digestOf, digestOfBytes } from '../../integrity/digest.js';
import { INSTALL_NAMES, isDependencyFile, isInstallFolder } from '../../toolchains/toolchains.js';
import type { Workspace } from '../workspace.js';
import type { SourceState } from './source-state.js';

// Installed dependencies are shared with scratch trees, and never installed again.

/** Folders that tools fill while they run. A tree that shared one could be given another tree's code. */
export const isToolCache = (name: string): boolean => /^\.(cache|vite|vitest|tmp|nx|turbo|jiti)(\b|$)/.test(name);

function isInstall(absolute: string): boolean {
  const has = (mark: string) => statOf(join(absolute, mark)) !== undefined;
  // A virtual environment may have any name.
  return (
    ifPresent(() => statSync(absolute))?.isDirectory() === true &&
    (isInstallFolder(basename(absolute), has) || has('pyvenv.cfg'))
  );
}

/** The folders of installed packages: beside a manifest, or wherever git ignores one. */
export function installFolders({ root }: Workspace, source: SourceState, ignored: readonly string[]): string[] {
  const projects = [
    '.',
    ...source.files.paths
      .filter((path) => isDependencyFile(path) && !path.includes('node_modules/'))
      .map(posix.dirname),
  ];
  const candidates = [
    ...projects.flatMap((folder) => INSTALL_NAMES.map((name) => posix.join(folder, name))),
    // An environment that ignores its own content shows as that content.
    ...ignored.map((path) => path.replace(/\/(pyvenv\.cfg)?$/, '')),
  ];
  const found = sortedSet(candidates).filter(
    (path) => source.listing.index.startingWith(`${path}/`).length === 0 && isInstall(join(root, path)),
  );
  return found.filter((path) => !found.some((outer) => path.startsWith(`${outer}/`)));
}

/** What is installed in a folder. It has no times, so that the same install on another CI runner gives the same. */
function stampsIn(folder: string): string[] {
  const isKept = (name: string) =>
    !isToolCache(name) && !/^(__pycache__|\.modules\.yaml|\.pnpm-workspace-state.*)$/.test(name);
  const stamp = (path: string) => {
    const stats = statOf(path);
    if (!stats?.isFile()) return basename(path);
    return `${basename(path)} ${/(package(-lock)?\.json|lock\.yaml|\.pth)$/.test(path) ? digestOfBytes(readFileSync(path)) : stats.size}`;
  };
  return namesIn(folder)
    .filter(isKept)
    .sort()
    .flatMap((name) => {
      const path = join(folder, name);
      if (name.startsWith('@')) return stampsIn(path);
      // One of the project's own packages is source, and a Python package's version is in the name of its record.
      const isOpened = !folder.endsWith('-packages') && realPath(path).includes('node_modules');
      return [
        stamp(path),
        ...(isOpened
          ? namesIn(path)
              .filter(isKept)
              .sort()
              .map((inner) => stamp(join(path, inner)))
          : []),
      ];
    });
}

/** A Python environment keeps its packages further down. */
const packageFoldersOf = (folder: string): string[] => [
  folder,
  ...namesIn(join(folder, 'lib'))
    .filter((name) => name.startsWith('python'))
    .map((name) => join(folder, 'lib', name, 'site-packages')),
];

/** A digest of what is installed in some folders. */
export const installedDigest = (folders: readonly string[]): string =>
  digestOf([process.version, folders.flatMap(packageFoldersOf).map(stampsIn)]);
