import { posix } from 'node:path';
import type { Matcher } from '../core/globs.js';
import { matcher } from '../core/globs.js';
import { sortedSet } from '../core/order.js';
import { importedBy, importsOf } from './imports.js';
import { CODE_FILE } from './silencers.js';

/** A project's files, as far as finding its test side needs them. */
export interface ProjectFiles {
  paths: readonly string[];
  /** Empty for a file that is absent, or too large to be written by hand. */
  read(path: string): string;
}

export const NAMED_AS_TEST = /(^|\/)(test[_-][^/]*|tests?|conftest)\.\w+$|[._-](test|spec|test-d)\.\w+$|Tests?\.\w+$/;
const HELPER_FOLDER =
  /^(test-?kit|assert(s|ions?)?|__(fixtures|mocks|snapshots)__|_?test[_-]?(utils?|helpers?|support|lib|data|fixtures|dts?))$/i;
/** These may as well name a part of the product. */
const MAYBE_HELPER_FOLDER = /^(fixtures|support|mocks|stubs|fakes|testing|specs?|e2e)$/i;
const TOOLING = /(^|\/)(\.|(scripts|docs?|examples?|bench|benchmarks?)\/)|\.(config|setup|stories)\.\w+$/;

/** The test-side files that the product's own code imports. */
function usedBySource({ paths, read }: ProjectFiles, isTestFile: Matcher): string[] {
  const code = paths.filter((path) => CODE_FILE.test(path));
  const helpers = code.filter((path) => isTestFile(path) && !NAMED_AS_TEST.test(path));
  if (helpers.length === 0) return [];
  const product = code.filter((path) => !isTestFile(path) && !TOOLING.test(path));
  return helpers.filter(importedBy(product.flatMap((path) => importsOf(path, read(path)))));
}

/** The test-side files, outside folders of tests, that have a test of their own name. */
function withOwnTest({ paths }: ProjectFiles, isTestFile: Matcher): string[] {
  const stemOf = (path: string) => posix.basename(path).replace(/^test[_-]|([._-](test|spec)|Tests?)?\.\w+$/g, '');
  const tested = new Set(paths.filter((path) => NAMED_AS_TEST.test(path)).map(stemOf));
  for (const path of paths) if (!isTestFile(path)) tested.delete(stemOf(path));
  return paths.filter(
    (path) =>
      CODE_FILE.test(path) &&
      isTestFile(path) &&
      !NAMED_AS_TEST.test(path) &&
      !/(^|\/)_*(tests?|mocks|fixtures)_*\//.test(path) &&
      tested.has(stemOf(path)),
  );
}

/** The test-side files that seem to be code under test. A change to one would be left out when the base's tests run. */
export const codeUnderTest = (files: ProjectFiles, isTestFile: Matcher): string[] =>
  sortedSet([...usedBySource(files, isTestFile), ...withOwnTest(files, isTestFile)]);

function helperFolders({ paths }: ProjectFiles, isTestFile: Matcher): string[] {
  const folders = paths
    .filter((path) => !isTestFile(path) && !/(^|\/)docs?\//.test(path))
    .flatMap((path) => {
      const parts = path.split('/').slice(0, -1);
      const isInProduct = (at: number) => parts.slice(0, at).some((part) => /^(src|lib|app|pkg|internal)$/.test(part));
      const at = parts.findIndex(
        (name, index) => HELPER_FOLDER.test(name) || (MAYBE_HELPER_FOLDER.test(name) && !isInProduct(index)),
      );
      return at < 0 ? [] : parts.slice(0, at + 1).join('/');
    });
  // A folder with a manifest is a package, and so is one inside a Python package.
  const known = new Set(paths);
  const isPackage = (folder: string) =>
    ['package.json', 'pyproject.toml', 'Cargo.toml', '../__init__.py'].some((name) =>
      known.has(posix.join(folder, name)),
    );
  return sortedSet(folders).filter((folder) => !isPackage(folder));
}

/** The runners' conventions, with the helper folders that no source imports, and without any code under test. */
export function findTestSide(files: ProjectFiles, conventions: readonly string[]): string[] {
  const folders = helperFolders(files, matcher(conventions));
  const tested = codeUnderTest(files, matcher([...conventions, ...folders]));
  const helpers = folders.filter((folder) => !tested.some((path) => path.startsWith(`${folder}/`)));
  const isConventional = matcher(conventions);
  return [
    ...conventions,
    ...helpers.map((folder) => `${folder}/**`),
    ...tested.filter(isConventional).map((path) => `!${path}`),
  ];
}
