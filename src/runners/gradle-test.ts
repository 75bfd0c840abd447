import { gradle } from '../toolchains/gradle.js';
import { manifestAt } from '../toolchains/toolchains.js';
import type { Runner } from './runner.js';
import { program } from './runner.js';

export const gradleTest: Runner = {
  name: 'gradle',
  toolchain: gradle,
  find: program(/^gradlew?$/),
  telltales: /\borg\.gradle\.test\b/,
  testFiles: ['**/src/{test,testFixtures}/**'],
  propose({ has, paths }) {
    if (has('pom.xml') || !paths.some((path) => !path.includes('/') && manifestAt(path, [gradle]))) return undefined;
    // Gradle would otherwise skip the task, or put back its old report.
    const argv = [
      has('gradlew') ? './gradlew' : 'gradle',
      '--no-daemon',
      '--no-build-cache',
      '--continue',
      'cleanTest',
      'test',
    ];
    return { tests: { gradle: { argv, outputs: ['**/build/test-results/**/TEST-*.xml'] } } };
  },
};
