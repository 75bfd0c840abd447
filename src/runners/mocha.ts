import { npm } from '../toolchains/npm.js';
import type { Runner } from './runner.js';
import { NPM_TEST_FILES, program, without } from './runner.js';

export const mocha: Runner = {
  name: 'mocha',
  toolchain: npm,
  find: program(/^(_|ts-)?mocha(\.js)?$/),
  testFiles: [...NPM_TEST_FILES, '**/.mocharc.*'],
  bailArgs: ['--bail'],
  scripted: {
    output: 'reports/junit.xml',
    args: (given, output) => [
      '--reporter=xunit',
      `--reporter-option=output=${output}`,
      ...without(given, /^(--watch|-w|-b|--bail)$/, /^(-R|-O|--reporter(-options?)?)(=|$)/),
    ],
  },
};
