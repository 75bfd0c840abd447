import { cmake } from '../toolchains/cmake.js';
import type { Runner } from './runner.js';
import { program, TEST_FOLDERS } from './runner.js';

const BUILD = 'build-gatewright';

export const ctest: Runner = {
  name: 'ctest',
  toolchain: cmake,
  find: program(/^ctest$/),
  testFiles: [...TEST_FOLDERS, '**/{test,test_*,*_test,*_tests,*_unittest}.{c,cc,cpp}'],
  bailArgs: ['--stop-on-failure'],
  propose({ read }) {
    const lists = read('CMakeLists.txt');
    if (!/enable_testing|include *\( *CTest/i.test(lists)) return undefined;
    // Many projects build their tests only when asked.
    const options = [...lists.matchAll(/option *\( *(\w*(?:BUILD|ENABLE)\w*_TEST(?:S|ING)?)\b/gi)].map(
      ([, name]) => `-D${name}=ON`,
    );
    return {
      prepare: {
        configure: { argv: ['cmake', '-S', '.', '-B', BUILD, ...options] },
        build: { argv: ['cmake', '--build', BUILD, '--parallel', '4'] },
      },
      tests: {
        ctest: {
          argv: ['ctest', '--test-dir', BUILD, '--output-on-failure', '--output-junit', 'ctest.xml'],
          outputs: [`${BUILD}/ctest.xml`],
        },
      },
      litter: [`${BUILD}/`],
    };
  },
};
