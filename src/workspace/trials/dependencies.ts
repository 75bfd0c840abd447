import { statSync } from 'node:fs';
import { basename, join, posix } from 'node:path';
import { sortedSet } from '../../core/order.js';
import { ifPresent, namesIn, statOf } from '../../host/files.js';
import { isToolCache } from '../../host/scratch/node-modules.js';
import { digestOf } from '../../integrity/digest.js';
import { isDependencyFolder } from '../scan/protected-paths.js';
import type { SourceState } from '../scan/source-state.js';
import type { Workspace } from '../workspace.js';

// Installed dependencies are shared with scratch trees, and never installed again.

const MANIFEST = /(^|\/)(package\.json|pyproject\.toml|setup\.py|requirements\.txt|composer\.json|Gemfile|go\.mod)$/;

const isInstall = (absolute: string) =>
  ifPresent(() => statSync(absolute))?.isDirectory() === true &&
  (basename(absolute) === 'node_modules' ||
    statOf(join(absolute, 'pyvenv.cfg')) !== undefined ||
    (basename(absolute) === 'vendor' && isDependencyFolder(absolute, 'vendor')));

/** The folders of installed packages: beside a manifest, or wherever git ignores one. */
export function installFolders({ root }: Workspace, source: SourceState, ignored: readonly string[]): string[] {
  const projects = [
    '.',
    ...source.files.paths.filter((path) => MANIFEST.test(path) && !path.includes('node_modules/')).map(posix.dirname),
  ];
  const candidates = [
    ...projects.flatMap((folder) =>
      ['node_modules', '.venv', 'venv', 'vendor'].map((name) => posix.join(folder, name)),
    ),
    // An environment that ignores its own content shows as that content.
    ...ignored.map((path) => path.replace(/\/(pyvenv\.cfg)?$/, '')),
  ];
  const found = sortedSet(candidates).filter(
    (path) => source.listing.index.startingWith(`${path}/`).length === 0 && isInstall(join(root, path)),
  );
  return found.filter((path) => !found.some((outer) => path.startsWith(`${outer}/`)));
}

/** Changes when a package is installed into the folder, or removed or replaced there. */
function stampsIn(folder: string): string[] {
  return namesIn(folder)
    .filter((name) => !isToolCache(name) && name !== '__pycache__')
    .sort()
    .flatMap((name) => {
      if (name.startsWith('@')) return stampsIn(join(folder, name));
      const stats = statOf(join(folder, name));
      // A Python package's folder is also written when its bytecode is first cached.
      const isDated = !folder.endsWith('-packages') || !stats?.isDirectory() || name.endsWith('-info');
      return `${name} ${stats?.ino} ${isDated ? stats?.mtimeMs : ''}`;
    });
}

/** A digest of what is installed in some folders, and of the programs that commands would find. */
export function installedDigest(folders: readonly string[]): string {
  const { PATH, VIRTUAL_ENV, NODE_OPTIONS, NODE_ENV } = process.env;
  return digestOf([process.version, [PATH, VIRTUAL_ENV, NODE_OPTIONS, NODE_ENV].join('\n'), folders.map(stampsIn)]);
}
