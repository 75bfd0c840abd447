import { npm } from '../toolchains/npm.js';
import type { Runner } from './runner.js';
import { NPM_TEST_FILES, program } from './runner.js';

export const tape: Runner = {
  name: 'tape',
  toolchain: npm,
  find: program(/^(blue-)?tape$/),
  telltales: /(from|import|require)\W+tape['"]/,
  testFiles: [...NPM_TEST_FILES, '**/test.{js,cjs,mjs}'],
  scripted: { output: 'reports/tape.tap', isPrinted: true, args: (given) => given },
};
