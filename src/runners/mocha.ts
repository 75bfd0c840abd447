import { posix } from 'node:path';
import { npm } from '../toolchains/npm.js';
import type { Runner } from './runner.js';
import { NPM_TEST_FILES, program, without } from './runner.js';

/** Mocha merges the options of its settings over ours, so the report goes where they say. */
const CONFIGURED = /reporter-?options?['"]?\s*:[^;]{0,200}?\boutput['"]?\s*[=:]\s*['"]?([\w./-]+)/i;

export const mocha: Runner = {
  name: 'mocha',
  toolchain: npm,
  find: program(/^(_|ts-)?mocha(\.js)?$/),
  telltales: /\bMOCHA_\w+|(from|import|require)\W+mocha['"]/,
  testFiles: [...NPM_TEST_FILES, '**/.mocharc.*'],
  bailArgs: ['--bail'],
  scripted: {
    output: 'reports/junit.xml',
    configured({ read }, folder) {
      const files = [
        '.mocharc.json',
        '.mocharc.jsonc',
        '.mocharc.yml',
        '.mocharc.yaml',
        '.mocharc.js',
        '.mocharc.cjs',
        'package.json',
      ];
      const texts = files.map((file) => read(posix.join(folder, file)));
      return texts.map((text) => CONFIGURED.exec(text)?.[1]).find(Boolean);
    },
    args: (given, output) => [
      '--reporter=xunit',
      `--reporter-option=output=${output}`,
      ...without(given, /^(--watch|-w|-b|--bail)$/, /^(-R|-O|--reporter(-options?)?)$/),
    ],
  },
};
