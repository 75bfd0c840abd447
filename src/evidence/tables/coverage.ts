import { posix } from 'node:path';
import type { Observation } from '../../gates/metrics.js';
import type { Counts } from '../reading.js';

interface FileCoverage {
  lines: Map<number, boolean>;
  branches: Map<string, boolean>;
  /** Folders that the report says its relative paths start from. */
  roots: readonly string[];
}

const hits = (marks: Map<unknown, boolean>) => [...marks.values()].filter(Boolean).length;
const isAbsolute = (path: string) => /^(\/|[A-Za-z]:\/)/.test(path);
const normalise = (path: string) =>
  posix.normalize(
    path
      .trim()
      .replace(/^file:\/\//, '')
      .replaceAll('\\', '/'),
  );

export function mark<Key>(marks: Map<Key, boolean>, key: Key, hit: boolean): void {
  marks.set(key, hit || marks.get(key) === true);
}

/** Repeated records merge by file and line: a line is covered if any record covered it. */
export class CoverageTable {
  readonly files = new Map<string, FileCoverage>();

  file(path: string, roots: readonly string[] = []): FileCoverage {
    const key = normalise(path);
    const file = this.files.get(key) ?? { lines: new Map(), branches: new Map(), roots: roots.map(normalise) };
    this.files.set(key, file);
    return file;
  }

  merge(other: CoverageTable, rename: (path: string, roots: readonly string[]) => string = (path) => path): this {
    for (const [path, { lines, branches, roots }] of other.files) {
      const file = this.file(rename(path, roots), roots);
      for (const [line, hit] of lines) mark(file.lines, line, hit);
      for (const [branch, hit] of branches) mark(file.branches, branch, hit);
    }
    return this;
  }

  counts() {
    const sum = (pick: (file: FileCoverage) => number) =>
      [...this.files.values()].reduce((total, file) => total + pick(file), 0);
    return {
      files: this.files.size,
      linesFound: sum((file) => file.lines.size),
      linesHit: sum((file) => hits(file.lines)),
      branchesFound: sum((file) => file.branches.size),
      branchesHit: sum((file) => hits(file.branches)),
    } satisfies Counts;
  }
}

export type PathMapper = (path: string, roots: readonly string[], report: string) => string;

/** The folders above a file, nearest first. */
const foldersAbove = (path: string) => path.split('/').map((_, at, parts) => parts.slice(0, -1 - at).join('/'));

/** Maps report paths, which may come from another machine or start in a source folder, to the repository's. */
export function repositoryPaths(files: Iterable<string>, workspaceRoot: string): PathMapper {
  const here = `${normalise(workspaceRoot)}/`;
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
    const rooted = isAbsolute(path) ? [] : roots.map((root) => longestKnownTail(posix.join(root, path)));
    const ending = (byName.get(posix.basename(path)) ?? []).filter((file) => file.endsWith(`/${path}`));
    const viaRoot = rooted.find((file) => file !== undefined && file.length >= path.length);
    // Each package of a monorepo has a report of its own, and each report may have a src/index.js.
    const nearReport = (isAbsolute(path) ? [] : foldersAbove(report))
      .map((folder) => posix.join(folder, path))
      .find((file) => known.has(file));
    return viaRoot ?? nearReport ?? (ending.length === 1 ? ending[0] : longestKnownTail(path)) ?? path;
  };
}

/** The added lines of one changed source file. */
export interface ChangedFile {
  path: string;
  lines: { number: number; text: string }[];
}

const NOT_CODE = /^\s*($|\/\/|\/\*(?!.*\*\/\s*\w)|\*( |\/|$)|#( |!|$)|-- |[\])}{;,]+\s*$)/;

/** A file that the report omits has no known executable lines, so each line that looks like code counts as uncovered. */
export function changedLineCoverage(
  table: CoverageTable,
  changed: readonly ChangedFile[],
): { found: number; uncovered: string[] } {
  let found = 0;
  const uncovered: string[] = [];
  for (const { path, lines } of changed) {
    const reported = table.files.get(path);
    for (const { number, text } of lines) {
      if (!reported && NOT_CODE.test(text)) continue;
      const hit = reported ? reported.lines.get(number) : false;
      if (hit !== undefined) found++;
      if (hit === false) uncovered.push(`${path}:${number}`);
    }
  }
  return { found, uncovered };
}

export const coverageShare = (hit: number, found: number): Observation => ({
  n: found,
  value: found === 0 ? null : Math.floor((hit * 10_000) / found),
});

const SOURCE_EXTENSIONS =
  /\.([cm]?[jt]sx?|vue|svelte|py|go|rs|java|kt|scala|groovy|rb|php|cs|fs|swift|mm?|c|cc|cpp|cxx|dart|exs?|erl|lua)$/i;
/** Tests, type declarations and tool configuration, which coverage tools leave out by default. */
const NOT_MEASURED =
  /(^|\/)(tests?|__tests__|spec|testdata|fixtures)\/|(^|\/)(test_[^/]*|conftest|setup)\.py$|[._](test|spec)\.[^/.]+$|\.d\.[cm]?ts$|\.config\.[^/.]+$/;

export function isMeasuredSource(path: string, table: CoverageTable): boolean {
  return table.files.has(path) || (SOURCE_EXTENSIONS.test(path) && !NOT_MEASURED.test(path));
}
