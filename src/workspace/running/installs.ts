import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { basename, join, posix, sep } from 'node:path';
import { decodeJson } from '../../core/decode.js';
import { attempt } from '../../core/errors.js';
import { dig } from '../../core/json.js';
import { LIMITS } from '../../core/limits.js';
import { sortedSet } from '../../core/order.js';
import { readBounded, realPath, statOf } from '../../host/files.js';
import { within } from '../../host/paths.js';
import { inScratchFolder } from '../../host/scratch-folder.js';
import { pythonPackages } from '../../toolchains/pip.js';
import type { SourceState } from '../scan/source-state.js';
import type { Workspace } from '../workspace.js';
import type { RunOptions } from './commands.js';
import type { PythonSite } from './python-site.js';
import { pythonSiteIn } from './python-site.js';

// An install can lead to another checkout, and then green tests say nothing of this one.

/** A copy that is installed among the dependencies is as good as the tree while it has the same content. */
function isForeign({ root }: Workspace, source: SourceState, folder: string, module: string, file: string): boolean {
  if (source.files.has(within(root, file) ?? '') || !file.endsWith('.py')) return false;
  const ours = join(root, folder, ...module.split('.')) + (basename(file) === '__init__.py' ? '/__init__.py' : '.py');
  if (!statOf(ours) || !statOf(file)) return false;
  const isCopy = /[\\/](site|dist)-packages[\\/]/.test(file) || within(root, file)?.startsWith('build/');
  return !isCopy || !readFileSync(ours).equals(readFileSync(file));
}

/** The packages of a JavaScript workspace that Node would find, from the root, in another checkout. */
function foreignNodePackages({ root }: Workspace, paths: readonly string[]): string[] {
  const lookup = createRequire(join(root, 'index.js')).resolve.paths('x') ?? [];
  return paths
    .filter((path) => path.endsWith('/package.json'))
    .flatMap((path) => {
      const name = dig(
        attempt(() => decodeJson(readBounded(join(root, path), path, LIMITS.documentBytes), path)),
        'name',
      );
      const link = typeof name === 'string' && lookup.map((folder) => join(folder, name)).find(statOf);
      const target = link ? realPath(link) : '';
      const folder = posix.dirname(path);
      return target.endsWith(sep + folder) &&
        target !== join(root, folder) &&
        !target.split(sep).includes('node_modules')
        ? [String(name)]
        : [];
    });
}

/** Work that runs the workspace's commands. `site` is there in a project that has Python code. */
export type CommandWork<T> = (options: RunOptions, site: PythonSite | undefined) => Promise<T>;

/** Runs commands through `work`, and tells which of the project's own packages they loaded from somewhere else. */
export async function watchInstalls<T>(
  workspace: Workspace,
  source: SourceState,
  work: CommandWork<T>,
): Promise<{ result: T; elsewhere: string[] }> {
  const { paths } = source.files;
  const packages = pythonPackages(paths);
  const watching = async (site?: PythonSite) => {
    const result = await work({ adapt: site?.adapt }, site);
    const python = (site?.loaded() ?? []).flatMap(([module, file]) => {
      const [name = ''] = module.split('.');
      return isForeign(workspace, source, packages.get(name) ?? '', module, file) ? [name] : [];
    });
    return { result, elsewhere: sortedSet([...python, ...foreignNodePackages(workspace, paths)]) };
  };
  return packages.size > 0
    ? inScratchFolder((folder) => watching(pythonSiteIn(folder, { packages: [...packages.keys()] })))
    : watching();
}
