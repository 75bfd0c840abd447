import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { ProjectFiles } from '../../core/files/project.js';
import { sortedSet } from '../../core/order.js';
import type { PathMapper } from '../../evidence/tables/report-paths.js';
import { repositoryPaths } from '../../evidence/tables/report-paths.js';
import { osPath } from '../../host/file-names.js';
import { statOf, walk } from '../../host/files.js';
import type { Git } from '../../host/git/git.js';
import { isDependencyFolder } from './protected-paths.js';
import type { SourceState } from './source-state.js';

const MOST_BYTES = 1024 * 1024;

export const readerIn =
  (root: string): ProjectFiles['read'] =>
  (path: string) => {
    const stats = statOf(join(root, path));
    return stats?.isFile() && stats.size <= MOST_BYTES
      ? new TextDecoder().decode(readFileSync(osPath(join(root, path))))
      : '';
  };

/** Maps the paths in reports to the files of a source state. */
export const pathMapperOf = (root: string, { files }: SourceState): PathMapper =>
  repositoryPaths({ paths: files.paths, read: readerIn(root) }, root);

/** The files that git knows or would add. Without git, all but installed packages. */
export async function projectFiles(root: string, git: Git | undefined): Promise<ProjectFiles> {
  const listing = await git?.files(true);
  const paths = listing ? [...listing.index.paths, ...listing.untracked] : [];
  if (!listing)
    walk(root, '', (path) => paths.push(path), {
      enter: (path, name) => name !== '.git' && !isDependencyFolder(join(root, path), name),
      denied: () => undefined,
    });
  return {
    paths: sortedSet(paths).filter((path) => !/(^|\/)(node_modules|site-packages)\//.test(path)),
    read: readerIn(root),
  };
}
