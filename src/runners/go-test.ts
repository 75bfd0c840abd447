import { posix } from 'node:path';
import { go } from '../toolchains/go.js';
import type { Runner } from './runner.js';
import { program } from './runner.js';

export const goTest: Runner = {
  name: 'go',
  toolchain: go,
  find: program(/^go$/, 'test'),
  telltales: /"testing"|\btesting\.Testing\(|"-?test\.(v|run|timeout)\b/,
  testFiles: ['**/*_test.go', '**/testdata/**'],
  bailArgs: ['-failfast'],
  propose(project) {
    if (!project.has('go.mod') && !project.has('go.work')) return undefined;
    const used = [...project.read('go.work').matchAll(/^\s*(?:use\s+)?"?(\.[\w./-]*)"?\s*(?:\/\/.*)?$/gm)].map(
      ([, folder = '.']) => folder,
    );
    const packages = (used.length > 0 ? used : ['.']).map((folder) => `./${posix.join(folder, '...')}`);
    // Without -count, Go replays the results that it has cached.
    return {
      tests: { go: { argv: ['go', 'test', '-json', '-count=1', ...packages], stdout: 'reports/go-test.json' } },
    };
  },
};
