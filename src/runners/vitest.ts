import { npm } from '../toolchains/npm.js';
import type { Runner } from './runner.js';
import { NPM_TEST_FILES, program, without } from './runner.js';

export const vitest: Runner = {
  name: 'vitest',
  toolchain: npm,
  find: program(/^vitest(\.mjs)?$/),
  telltales: /\bVITEST\w*|__vitest_\w+|(from|import|require)\W+vitest['"]/,
  testFiles: [
    ...NPM_TEST_FILES,
    '**/vitest*.config.*',
    '**/vitest.{config,workspace,projects,setup}.*',
    '**/vite.config.*',
  ],
  bailArgs: ['--bail=1'],
  inTurnArgs: ['--no-file-parallelism'],
  isolatesFiles: true,
  scripted: {
    output: 'reports/junit.xml',
    // With the JUnit reporter alone, Vitest 2 exits 0 after an unhandled rejection.
    args: (given, output) => [
      'run',
      '--reporter=default',
      '--reporter=junit',
      `--outputFile.junit=${output}`,
      ...without(
        given,
        /^(run|watch|dev|--run|--watch|-w|--ui|-u|--update)$/,
        /^--(reporter|outputFile[.\w]*|changed)$/,
        /^--bail$/,
      ),
    ],
  },
};
