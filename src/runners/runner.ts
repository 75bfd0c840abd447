import type { Project } from '../core/files/project.js';
import type { Command } from '../policy/policy.js';
import type { Toolchain } from '../toolchains/toolchain.js';

/** The commands that `init` proposes for a project. */
export interface Proposal {
  tests: Record<string, Command>;
  prepare?: Record<string, Command>;
  /** Commands that write no result file, and are judged by their exit. */
  plain?: Record<string, Command>;
  /** How the project itself runs all this, if we do it in another way. `init --check` compares the two. */
  own?: Command;
  /** Steps that `init --check` keeps only if they pass: one of some builds if the tests need it, and checks that no test script has. */
  maybe?: { builds?: Command[]; checks?: Record<string, Command> };
  /** Plainer commands, for `init --check` to try where those of the same name give no results. */
  fallbacks?: Record<string, Command>;
  /** The steps that are left out, each with its reason. */
  leftOut?: string[];
  /** Patterns for more of the test side, from the project's own settings. */
  namedFiles?: string[];
  /** What these commands leave, besides their outputs and their toolchain's litter. */
  litter?: string[];
}

/** A proposal, with what it is for. */
export interface Suite extends Proposal {
  toolchain: Toolchain | undefined;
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
  /** Code that can tell that this runner started it. */
  telltales?: RegExp;
  /** What to add to a command so that it stops at the first failure. */
  bailArgs?: string[];
  /** What to add so that it runs one file at a time, the largest first. With these, several faults share one start. */
  inTurnArgs?: string[];
  /** Each test file gets a process or a context of its own, unless a setting about isolation says otherwise. */
  isolatesFiles?: true;
  /** What it prints there belongs to the command's `stdout` file too. */
  reportsOnStderr?: true;
  /** For a runner that a package's test script starts, which is then where its command comes from. */
  scripted?: {
    output: string;
    /** The report is what it prints. */
    isPrinted?: true;
    /** Where the project's own settings send the report. */
    configured?(project: Project, folder: string): string | undefined;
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

/** Drops flags, and with each of `valued` the word that follows, unless that is a flag. Those of `counted` only take a number. */
export function without(words: readonly string[], flags: RegExp, valued = /^$/, counted = /^$/): string[] {
  const isDropped = (word: string) => [flags, valued, counted].some((kind) => kind.test(word.split('=')[0] ?? ''));
  const isValueOf = (word: string, flag = '-') =>
    !word.startsWith('-') && (valued.test(flag) || (counted.test(flag) && /^\d+$/.test(word)));
  return words.filter((word, at) => !isDropped(word) && !isValueOf(word, words[at - 1]));
}
