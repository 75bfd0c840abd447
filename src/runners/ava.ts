import { npm } from '../toolchains/npm.js';
import type { Runner } from './runner.js';
import { NPM_TEST_FILES, program, without } from './runner.js';

export const ava: Runner = {
  name: 'ava',
  toolchain: npm,
  find: program(/^ava$/),
  telltales: /\bAVA_\w+|(from|import|require)\W+ava['"]/,
  testFiles: [...NPM_TEST_FILES, '**/{test,test-*}.{js,cjs,mjs,ts}{,.snap,.md}', '**/ava.config.*'],
  bailArgs: ['--fail-fast'],
  isolatesFiles: true,
  scripted: {
    output: 'reports/ava.tap',
    isPrinted: true,
    args: (given) => [
      '--tap',
      ...without(given, /^(-t|--tap|-v|--verbose|-w|--watch|-u|--update-snapshots|--fail-fast)$/),
    ],
  },
};
