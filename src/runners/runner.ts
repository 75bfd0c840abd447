import type { Project } from '../core/files/project.js';
import type { Command } from '../policy/policy.js';
import type { Toolchain } from '../toolchains/toolchain.js';

/** The commands that `init` proposes for a project. */
export interface Proposal {
  tests: Record<string, Command>;
  prepare?: Record<string, Command>;
  /** Commands that write no result file, and are judged by their exit. */
  plain?: Record<string, Command>;
  /** Patterns for more of the test side, from the project's own settings. */
  namedFiles?: string[];
  /** What these commands leave, besides their outputs and their toolchain's litter. */
  litter?: string[];
  notes?: string[];
}

/** A proposal, with what it is for. */
export interface Suite extends Proposal {
  toolchain: Toolchain;
  runners: Runner[];
}

/** All that we know of one test runner. */
export interface Runner {
  /** As a command's `runner` key gives it. */
  name: string;
  toolchain: Toolchain;
  /** The place in a command of the word that the runner's own arguments follow, or -1. */
  find(argv: readonly string[]): number;
  /** The test side by its conventions, with its settings. */
  testFiles: string[];
  /** What to add to a command so that it stops at the first failure. */
  bailArgs?: string[];
  /** For a runner that a package's test script starts, which is then where its command comes from. */
  scripted?: {
    output: string;
    /** The script's own arguments, less those that watch, report or rewrite snapshots, with those for our report. */
    args(given: string[], output: string): string[];
  };
  /** For any other: its commands, if the project uses it. */
  propose?(project: Project): Proposal | undefined;
}

/** A runner's settings also name the product's files, as for coverage. */
export const SOUNDS_LIKE_TESTS = /test|spec|mocha|check/i;

export const TEST_FOLDERS = ['**/test/**', '**/tests/**'];

/** What the runners of JavaScript have in common. */
export const NPM_TEST_FILES = [
  ...TEST_FOLDERS,
  '**/__{tests,mocks,snapshots}__/**',
  '**/*.{test,spec,mock,mocks,fixture,fixtures,cases}.*',
  '**/{setupTests,test{-,_,}{util,utils,helper,helpers,Utils,Helpers,setup}}.*',
  '**/package.json',
  '**/.npmrc',
];

/** Finds a program by its name, in any folder. With `subcommand`, it finds that word after the program. */
export const program =
  (name: RegExp, subcommand?: string) =>
  (argv: readonly string[]): number => {
    const at = argv.findIndex((word) => name.test(word.slice(word.lastIndexOf('/') + 1)));
    return at < 0 || subcommand === undefined ? at : argv.indexOf(subcommand, at);
  };

/** Drops flags, and the value that follows one of `valued`. */
export function without(words: readonly string[], flags: RegExp, valued: RegExp): string[] {
  const isValued = (word = '') => valued.test(word) && !word.includes('=');
  return words.filter((word, at) => !flags.test(word) && !valued.test(word) && !isValued(words[at - 1]));
}
