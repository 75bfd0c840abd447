import type { Counts } from '../counts.js';
import { normalisePath } from './report-paths.js';

export interface FileCoverage {
  lines: Map<number, boolean>;
  branches: Map<string, boolean>;
  /** Its lines come from ranges, which take in blank lines and comments. */
  fromRanges?: boolean | undefined;
}

const hits = (marks: Map<unknown, boolean>) => [...marks.values()].filter(Boolean).length;
export function mark<Key>(marks: Map<Key, boolean>, key: Key, hit: boolean): void {
  marks.set(key, hit || marks.get(key) === true);
}

/** Repeated records merge by file and line: a line is covered if any record covered it. */
export class CoverageTable {
  readonly files = new Map<string, FileCoverage>();

  file(path: string): FileCoverage {
    const key = normalisePath(path);
    const file = this.files.get(key) ?? { lines: new Map(), branches: new Map() };
    this.files.set(key, file);
    return file;
  }

  merge(other: CoverageTable, rename: (path: string) => string = (path) => path): this {
    for (const [path, { lines, branches, fromRanges }] of other.files) {
      const file = this.file(rename(path));
      file.fromRanges ||= fromRanges;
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
