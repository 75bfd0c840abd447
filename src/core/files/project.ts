/** A project's files, for code that only reads them. */
export interface ProjectFiles {
  paths: readonly string[];
  /** Empty for a file that is absent, or too large to be written by hand. */
  read(path: string): string;
}

export interface Project extends ProjectFiles {
  /** Whether a file or folder is there, ignored or not. */
  has(path: string): boolean;
  /** What git ignores. */
  ignored: readonly string[];
}
