/** A JavaScript test runner, and how to have it write a result file with the reporters that it already has. */
export interface NodeRunner {
  name: string;
  /** The place in a command of the word that the runner's own arguments follow, or -1. */
  find(words: readonly string[]): number;
  output: string;
  /** The script's own arguments, less those that watch, report or rewrite snapshots, with ours. */
  args(given: string[], output: string): string[];
  bailArgs?: string[];
  configuration: string[];
}

/** Drops flags, and the value that follows one of `valued`. */
function without(words: readonly string[], flags: RegExp, valued: RegExp): string[] {
  const isValued = (word = '') => valued.test(word) && !word.includes('=');
  return words.filter((word, at) => !flags.test(word) && !valued.test(word) && !isValued(words[at - 1]));
}

const program = (name: RegExp) => (words: readonly string[]) => words.findIndex((word) => name.test(word));

export const NODE_RUNNERS: NodeRunner[] = [
  {
    name: 'vitest',
    find: program(/(^|\/)vitest(\.mjs)?$/),
    output: 'reports/junit.xml',
    // With the JUnit reporter alone, Vitest 2 exits 0 after an unhandled rejection.
    args: (given, output) => [
      'run',
      '--reporter=default',
      '--reporter=junit',
      `--outputFile.junit=${output}`,
      ...without(
        given,
        /^(run|watch|dev|--run|--watch.*|-w|--ui|-u|--update|--changed.*)$/,
        /^--(reporter|outputFile[.\w]*|bail)(=|$)/,
      ),
    ],
    bailArgs: ['--bail=1'],
    configuration: ['**/vitest*.config.*', '**/vitest.{config,workspace,projects,setup}.*', '**/vite.config.*'],
  },
  {
    name: 'jest',
    find: (words) =>
      Math.max(
        program(/(^|\/)jest(\.js)?$/)(words),
        /^(react-scripts|craco)$/.test(words[0] ?? '') ? words.indexOf('test') : -1,
      ),
    output: 'jest-results.json',
    // Unlike jest-junit, this report has the suites that failed to load.
    args: (given, output) => [
      '--ci',
      '--json',
      `--outputFile=${output}`,
      '--watchAll=false',
      ...without(
        given,
        /^(--ci|--json|--watch.*|-u|--updateSnapshot|-o|--onlyChanged|-b|--bail.*)$/,
        /^--outputFile(=|$)/,
      ),
    ],
    bailArgs: ['--bail=1'],
    configuration: ['**/jest*.config.*', '**/jest.{config,setup}.*'],
  },
  {
    name: 'mocha',
    find: program(/(^|\/)(_|ts-)?mocha(\.js)?$/),
    output: 'reports/junit.xml',
    args: (given, output) => [
      '--reporter=xunit',
      `--reporter-option=output=${output}`,
      ...without(given, /^(--watch|-w|-b|--bail)$/, /^(-R|-O|--reporter(-options?)?)(=|$)/),
    ],
    bailArgs: ['--bail'],
    configuration: ['**/.mocharc.*'],
  },
  {
    name: 'node',
    find: (words) => (words.includes('--test') ? program(/^(node|tsx)$/)(words) : -1),
    output: 'junit.xml',
    // The JUnit report does not say why a file failed to load.
    args: (given, output) => [
      '--test',
      '--test-reporter=junit',
      `--test-reporter-destination=${output}`,
      '--test-reporter=spec',
      '--test-reporter-destination=stdout',
      ...without(given, /^(--test|--watch|--test-update-snapshots)$/, /^--test-reporter(-destination)?(=|$)/),
    ],
    configuration: ['**/{*-test,*_test,test-*,test}.{js,cjs,mjs,ts}', '**/node.config.json'],
  },
];
