import { bundled, bundler } from '../toolchains/bundler.js';
import type { Runner } from './runner.js';

const LOAD = "Dir['test/**/{test_*,*_test}.rb'].sort.each { |file| require File.expand_path(file) }";
const stdout = 'reports/minitest.txt';

export const minitest: Runner = {
  name: 'minitest',
  toolchain: bundler,
  find: (argv) => Math.max(argv.indexOf(LOAD), argv[0] === 'bin/rails' ? argv.indexOf('test') : -1),
  telltales: /\bMinitest\b/,
  testFiles: ['**/test/**'],
  propose(project) {
    if (!project.paths.some((path) => /^test\/(.*\/)?(test_[^/]*|[^/]*_test)\.rb$/.test(path))) return undefined;
    const proposal = project.has('bin/rails')
      ? { tests: { minitest: { argv: ['bin/rails', 'test', '-v'], stdout } } }
      : bundled(project, 'minitest', { argv: ['ruby', '-Ilib', '-Itest', '-e', LOAD, '--', '-v'], stdout });
    return { ...proposal, ...(project.has('Rakefile') && { own: { argv: ['rake', 'test'] } }) };
  },
};
