import { maven } from '../toolchains/maven.js';
import type { Runner } from './runner.js';
import { program } from './runner.js';

export const surefire: Runner = {
  name: 'maven',
  toolchain: maven,
  find: program(/^mvnw?$/),
  telltales: /\borg\.(junit|testng)\b|"surefire\./,
  testFiles: ['**/src/test/**', '.mvn/**'],
  propose(project) {
    if (!project.has('pom.xml')) return undefined;
    const argv = [project.has('mvnw') ? './mvnw' : 'mvn', '-B', '--fail-at-end', 'test'];
    return { tests: { maven: { argv, outputs: ['**/target/surefire-reports/TEST-*.xml'] } } };
  },
};
