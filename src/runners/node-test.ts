import { npm } from '../toolchains/npm.js';
import type { Runner } from './runner.js';
import { NPM_TEST_FILES, program, without } from './runner.js';

export const nodeTest: Runner = {
  name: 'node',
  toolchain: npm,
  find: (argv) => (argv.includes('--test') ? program(/^(node|tsx)$/)(argv) : -1),
  telltales: /\bNODE_TEST_\w+|['"]node:test['"]|['"]--test['"]/,
  testFiles: [...NPM_TEST_FILES, '**/{*-test,*_test,test-*,test}.{js,cjs,mjs,ts}', '**/node.config.json'],
  isolatesFiles: true,
  scripted: {
    output: 'junit.xml',
    // The JUnit report does not say why a file failed to load.
    args: (given, output) => [
      '--test',
      '--test-reporter=junit',
      `--test-reporter-destination=${output}`,
      '--test-reporter=spec',
      '--test-reporter-destination=stdout',
      ...without(given, /^(--test|--watch|--test-update-snapshots)$/, /^--test-reporter(-destination)?$/),
    ],
  },
};
