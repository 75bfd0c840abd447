import { describe, expect, test } from 'vitest';
import { identityOf, parseManifest } from '../../src/change/manifests.js';
import { isDependencyFile, isInstallFolder, manifestAt, TOOLCHAINS } from '../../src/toolchains/toolchains.js';
import { projectOf } from '../support/files.js';

const TOML = 'name = "shop"\nversion = "1.0.0"\n';
const SAMPLES = {
  npm: {
    manifest: 'package.json',
    text: '{"author": {"name": "A"}, "name": "shop", "version": "1.0.0", "dependencies": {"a": "1"}}',
    lock: 'package-lock.json',
    install: ['node_modules'],
    setUp: 'npm ci',
  },
  pip: {
    manifest: 'pyproject.toml',
    text: `[tool.a]\nname = "other"\n[project]\n${TOML}optional-dependencies = { tests = ["a"] }\n`,
    lock: 'requirements-dev.txt',
    install: ['venv', 'pyvenv.cfg'],
    setUp: "-e '.[tests]' -r requirements-dev.txt",
  },
  Go: { manifest: 'go.mod', lock: 'go.sum', install: ['vendor', 'modules.txt'], setUp: 'golang-go' },
  Cargo: { manifest: 'Cargo.toml', text: `[package]\n${TOML}`, lock: 'Cargo.lock', setUp: 'cargo' },
  Maven: { manifest: 'pom.xml', setUp: 'maven' },
  Gradle: { manifest: 'build.gradle.kts', lock: 'gradle/libs.versions.toml', setUp: 'jdk' },
  '.NET': { manifest: 'Shop.csproj' },
  Bundler: { manifest: 'Gemfile', lock: 'Gemfile.lock', install: ['vendor', 'bundle'], setUp: 'bundle install' },
  CMake: { manifest: 'CMakeLists.txt', setUp: 'cmake' },
  Composer: {
    manifest: 'composer.json',
    lock: 'composer.lock',
    install: ['vendor', 'autoload.php'],
    setUp: 'composer',
  },
};

describe.each(TOOLCHAINS)('$name', (toolchain) => {
  const { manifest, text = '', lock = manifest, install, setUp } = SAMPLES[toolchain.name];

  test('alone knows its manifest, in any folder', () => {
    expect(TOOLCHAINS.filter((one) => manifestAt(`a/${manifest}`, [one]))).toEqual([toolchain]);
    expect([manifest, `a/${lock}`, `${manifest}.md`].map(isDependencyFile)).toEqual([true, true, false]);
  });

  test.runIf(manifestAt(manifest).identity)(
    "reads a package's name and version, and nothing from a broken file",
    () => {
      expect(identityOf(manifest, text)).toEqual({ name: 'shop', version: '1.0.0' });
      expect(parseManifest(manifest, text.slice(0, -3))).toBeUndefined();
    },
  );

  test.runIf(toolchain.installs)('knows its installs from a folder that only has the name', () => {
    const [name, mark] = install;
    expect([isInstallFolder(name, (one) => one === mark), isInstallFolder(name, () => false)]).toEqual([true, !mark]);
  });

  test('says what CI needs', () => {
    const { install: commands, packages } = toolchain.ci(projectOf({ [lock]: '', [manifest]: text }));
    expect([...commands, ...packages].join('\n')).toEqual(setUp ? expect.stringContaining(setUp) : '');
  });
});
