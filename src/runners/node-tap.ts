import { npm } from '../toolchains/npm.js';
import type { Runner } from './runner.js';
import { NPM_TEST_FILES, program, without } from './runner.js';

export const nodeTap: Runner = {
  name: 'tap',
  toolchain: npm,
  find: program(/^tap$/),
  telltales: /\benv\W+TAP(_\w+)?\b|(from|import|require)\W+tap['"]/,
  testFiles: [...NPM_TEST_FILES, '**/test.{js,cjs,mjs,ts}', '**/.taprc', '**/tap-snapshots/**'],
  bailArgs: ['--bail'],
  isolatesFiles: true,
  scripted: {
    output: 'reports/tap.tap',
    isPrinted: true,
    args: (given) => [
      ...without(given, /^(-w|--watch|-b|--bail|--snapshot|-R\w+)$/, /^(-R|--reporter)$/),
      '--reporter=tap',
    ],
  },
};
