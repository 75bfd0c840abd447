import type { Counts } from '../counts.js';
import { normalisePath } from './coverage-paths.js';

interface FileCoverage {
  lines: Map<number, boolean>;
  branches: Map<string, boolean>;
  /** Folders that the report says its relative paths start from. */
  roots: readonly string[];
}

const hits = (marks: Map<unknown, boolean>) => [...marks.values()].filter(Boolean).length;
export function mark<Key>(marks: Map<Key, boolean>, key: Key, hit: boolean): void {
  marks.set(key, hit || marks.get(key) === true);
}

/** Repeated records merge by file and line: a line is covered if any record covered it. */
export class CoverageTable {
  readonly files = new Map<string, FileCoverage>();

  file(path: string, roots: readonly string[] = []): FileCoverage {
    const key = normalisePath(path);
    const file = this.files.get(key) ?? { lines: new Map(), branches: new Map(), roots: roots.map(normalisePath) };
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
