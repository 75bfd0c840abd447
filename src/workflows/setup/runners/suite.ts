import type { ProjectFiles } from '../../../experiments/test-side.js';
import type { Command } from '../../../policy/policy.js';

export interface Project extends ProjectFiles {
  root: string;
  has(path: string): boolean;
  /** What git ignores. */
  ignored: readonly string[];
}

/** How one language's tests run in a project. */
export interface Suite {
  /** The runners that were found. */
  runners: string[];
  tests: Record<string, Command>;
  prepare?: Record<string, Command>;
  /** Commands that write no result file, and are judged by their exit. */
  plain?: Record<string, Command>;
  testFiles: string[];
  /** Patterns for more of the test side, from the runner's own settings. */
  namedFiles?: string[];
  /** Folders and files that a run leaves, besides its outputs. */
  litter?: string[];
  share?: string[];
  notes?: string[];
  /** For CI: the commands that install its dependencies, and the Debian packages of its tools. */
  install?: string[];
  packages?: string[];
}

export const TEST_FOLDERS = ['**/test/**', '**/tests/**'];
