import { composer } from '../toolchains/composer.js';
import type { Runner } from './runner.js';
import { program, TEST_FOLDERS } from './runner.js';

const OUTPUT = 'reports/phpunit.xml';

export const phpunit: Runner = {
  name: 'phpunit',
  toolchain: composer,
  find: program(/^phpunit(\.phar)?$/),
  testFiles: [...TEST_FOLDERS, '**/Tests/**', '**/*Test.php', '**/phpunit*.xml*'],
  bailArgs: ['--stop-on-failure'],
  propose({ has, paths, read }) {
    const isSetUp = paths.some((path) => /^phpunit[.\w]*\.xml/.test(path));
    if (!isSetUp && !read('composer.json').includes('phpunit/')) return undefined;
    const isOwn = has('vendor/bin/phpunit') || (!has('vendor') && read('composer.json').includes('phpunit/'));
    const argv = ['--log-junit', OUTPUT, ...(isSetUp ? [] : ['tests'])];
    const run = (name: string) => ({ phpunit: { argv: [name, ...argv], outputs: [OUTPUT] } });
    return {
      tests: run(isOwn ? 'vendor/bin/phpunit' : 'phpunit'),
      fallbacks: run('phpunit'),
      litter: ['.phpunit.result.cache', '.phpunit.cache/'],
    };
  },
};
