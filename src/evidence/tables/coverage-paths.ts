import { posix } from 'node:path';

const isRooted = (path: string) => /^(\/|[A-Za-z]:\/)/.test(path);

export const normalisePath = (path: string) =>
  posix.normalize(
    path
      .trim()
      .replace(/^file:\/\//, '')
      .replaceAll('\\', '/'),
  );

export type PathMapper = (path: string, roots: readonly string[], report: string) => string;

/** The folders above a file, nearest first. */
const foldersAbove = (path: string) => path.split('/').map((_, at, parts) => parts.slice(0, -1 - at).join('/'));

/** Maps report paths, which may come from another machine or start in a source folder, to the repository's. */
export function repositoryPaths(files: Iterable<string>, workspaceRoot: string): PathMapper {
  const here = `${normalisePath(workspaceRoot)}/`;
  const known = new Set(files);
  const byName = new Map<string, string[]>();
  for (const file of known) byName.set(posix.basename(file), [...(byName.get(posix.basename(file)) ?? []), file]);
  const longestKnownTail = (path: string) =>
    path
      .split('/')
      .map((_, at, parts) => parts.slice(at).join('/'))
      .find((tail) => known.has(tail) && !path.slice(0, -tail.length).includes('node_modules/'));
  return (path, roots, report) => {
    if (path.startsWith(here)) return path.slice(here.length);
    const rooted = isRooted(path) ? [] : roots.map((root) => longestKnownTail(posix.join(root, path)));
    const ending = (byName.get(posix.basename(path)) ?? []).filter((file) => file.endsWith(`/${path}`));
    const viaRoot = rooted.find((file) => file !== undefined && file.length >= path.length);
    // Each package of a monorepo has a report of its own, and each report may have a src/index.js.
    const nearReport = (isRooted(path) ? [] : foldersAbove(report))
      .map((folder) => posix.join(folder, path))
      .find((file) => known.has(file));
    return viaRoot ?? nearReport ?? (ending.length === 1 ? ending[0] : longestKnownTail(path)) ?? path;
  };
}
