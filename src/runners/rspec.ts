import { bundled, bundler } from '../toolchains/bundler.js';
import type { Runner } from './runner.js';
import { program } from './runner.js';

const OUTPUT = 'reports/rspec.json';

export const rspec: Runner = {
  name: 'rspec',
  toolchain: bundler,
  find: program(/^rspec$/),
  telltales: /\bRSpec\b/,
  testFiles: ['**/spec/**', '**/.rspec'],
  bailArgs: ['--fail-fast'],
  propose(project) {
    if (!project.paths.some((path) => /^spec\/.*_spec\.rb$/.test(path))) return undefined;
    return bundled(project, 'rspec', { argv: ['rspec', '--format', 'json', '--out', OUTPUT], outputs: [OUTPUT] });
  },
};
