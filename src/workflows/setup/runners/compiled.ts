import { posix } from 'node:path';
import type { Command } from '../../../policy/policy.js';
import type { Project, Suite } from './suite.js';

// Languages whose own build tool finds and runs the tests.

export function goSuite(project: Project): Suite | undefined {
  if (!project.has('go.mod') && !project.has('go.work')) return undefined;
  const used = [...project.read('go.work').matchAll(/^\s*(?:use\s+)?(\.[\w./-]*)\s*$/gm)].map(
    ([, folder = '.']) => folder,
  );
  const packages = (used.length > 0 ? used : ['.']).map((folder) => `./${posix.join(folder, '...')}`);
  return {
    runners: ['go'],
    packages: ['golang-go'],
    // Without -count, Go replays the results that it has cached.
    tests: { go: { argv: ['go', 'test', '-json', '-count=1', ...packages], stdout: 'reports/go-test.json' } },
    testFiles: ['**/*_test.go', '**/testdata/**'],
  };
}

export function cargoSuite(project: Project): Suite | undefined {
  if (!project.has('Cargo.toml')) return undefined;
  return {
    runners: ['cargo'],
    packages: ['cargo'],
    tests: { cargo: { argv: ['cargo', 'test', '--workspace', '--no-fail-fast'], stdout: 'reports/cargo-test.txt' } },
    testFiles: ['**/tests/**', '**/tests.rs', '**/snapshots/**', '.cargo/**'],
    litter: ['target/', ...(project.has('Cargo.lock') ? [] : ['Cargo.lock'])],
    share: project.ignored.filter((path) => path === 'Cargo.lock'),
  };
}

export function mavenSuite(project: Project): Suite | undefined {
  if (!project.has('pom.xml')) return undefined;
  return {
    runners: ['maven'],
    packages: ['maven'],
    tests: {
      maven: {
        argv: [project.has('mvnw') ? './mvnw' : 'mvn', '-B', '--fail-at-end', 'test'],
        outputs: ['**/target/surefire-reports/TEST-*.xml'],
      },
    },
    testFiles: ['**/src/test/**', '.mvn/**'],
    litter: ['target/'],
  };
}

export function gradleSuite(project: Project): Suite | undefined {
  if (project.has('pom.xml') || !project.paths.some((path) => /^(build|settings)\.gradle(\.kts)?$/.test(path)))
    return undefined;
  const program = project.has('gradlew') ? './gradlew' : 'gradle';
  return {
    runners: ['gradle'],
    packages: ['default-jdk-headless'],
    // Gradle would otherwise skip the task, or put back its old report.
    tests: {
      gradle: {
        argv: [program, '--no-daemon', '--no-build-cache', '--continue', 'cleanTest', 'test'],
        outputs: ['**/build/test-results/**/TEST-*.xml'],
      },
    },
    testFiles: ['**/src/{test,testFixtures}/**'],
    litter: ['build/', '.gradle/'],
  };
}

export function dotnetSuite(project: Project): Suite | undefined {
  const projects = project.paths.filter((path) => /\.(cs|fs|vb)proj$/.test(path));
  const ofTests = projects.filter((path) =>
    /Microsoft\.NET\.Test\.Sdk|MSTest\.Sdk|IsTestProject/.test(project.read(path)),
  );
  if (projects.length === 0) return undefined;
  const solution = project.paths.find((path) => /^[^/]+\.slnx?$/.test(path));
  const targets = solution ? [solution] : ofTests;
  const command = (target: string): Command => ({
    argv: ['dotnet', 'test', target, '--logger', 'trx;LogFileName=results.trx'],
    outputs: [`${solution ? '**' : posix.dirname(target)}/TestResults/results.trx`],
  });
  return {
    runners: ['dotnet'],
    tests: Object.fromEntries(targets.map((target, at) => [at === 0 ? 'dotnet' : `dotnet-${at + 1}`, command(target)])),
    testFiles: [
      ...ofTests
        .map(posix.dirname)
        .filter((folder) => folder !== '.')
        .map((folder) => `${folder}/**`),
      '**/*.runsettings',
    ],
    litter: ['bin/', 'obj/', 'TestResults/'],
  };
}
