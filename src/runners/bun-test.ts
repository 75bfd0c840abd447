import { npm } from '../toolchains/npm.js';
import type { Runner } from './runner.js';
import { NPM_TEST_FILES, program, without } from './runner.js';

export const bunTest: Runner = {
  name: 'bun',
  toolchain: npm,
  find: (argv) => (argv[program(/^bun$/)(argv) + 1] === 'test' ? program(/^bun$/, 'test')(argv) : -1),
  telltales: /['"]bun:test['"]/,
  testFiles: [...NPM_TEST_FILES, '**/*_{test,spec}.{js,jsx,ts,tsx}', '**/bunfig.toml'],
  bailArgs: ['--bail=1'],
  scripted: {
    output: 'bun-results.xml',
    args: (given, output) => [
      '--reporter=junit',
      `--reporter-outfile=${output}`,
      ...without(given, /^(--watch|-u|--update-snapshots)$/, /^--reporter(-outfile)?$/, /^--bail$/),
    ],
  },
};
