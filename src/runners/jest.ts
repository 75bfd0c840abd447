import { npm } from '../toolchains/npm.js';
import type { Runner } from './runner.js';
import { NPM_TEST_FILES, program, without } from './runner.js';

export const jest: Runner = {
  name: 'jest',
  toolchain: npm,
  find: (argv) => Math.max(program(/^jest(\.js)?$/)(argv), program(/^(react-scripts|craco)$/, 'test')(argv)),
  telltales: /\bJEST_\w+|typeof jest\b|\bglobal(This)?\.jest\b|['"]@jest\/globals['"]/,
  testFiles: [...NPM_TEST_FILES, '**/jest*.config.*', '**/jest.{config,setup}.*'],
  bailArgs: ['--bail=1'],
  inTurnArgs: ['--runInBand'],
  isolatesFiles: true,
  scripted: {
    output: 'jest-results.json',
    // Unlike jest-junit, this report has the suites that failed to load.
    args: (given, output) => [
      '--ci',
      '--json',
      `--outputFile=${output}`,
      '--watchAll=false',
      ...without(
        given,
        /^(--ci|--json|--watch(All)?|-u|--updateSnapshot|-o|--onlyChanged|--lastCommit)$/,
        /^--(outputFile|changedSince)$/,
        /^(-b|--bail)$/,
      ),
    ],
  },
};
