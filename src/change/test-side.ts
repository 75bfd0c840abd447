import { posix } from 'node:path';
import type { ProjectFiles } from '../core/files/project.js';
import type { Matcher } from '../core/globs.js';
import { matcher } from '../core/globs.js';
import { sortedSet } from '../core/order.js';
import { isDependencyFile, manifestAt } from '../toolchains/toolchains.js';
import { isCode, isInTestFolder, isNamedAsTest, isProse } from './code-files.js';
import { importedAmong } from './imports.js';

const HELPER_FOLDER =
  /^(test-?kit|assert(s|ions?)?|__(fixtures|mocks|snapshots)__|_?test[_-]?(utils?|helpers?|support|lib|data|fixtures|dts?))$/i;
/** These may as well name a part of the product. */
const MAYBE_HELPER_FOLDER = /^(fixtures|support|mocks|stubs|fakes|testing|specs?|e2e)$/i;
const TOOLING = /(^|\/)(\.|(scripts|tools|docs?|examples?|bench|benchmarks?)\/)|\.(config|setup|stories)\.\w+$/;

/** Those of some helpers that the product's own code imports. One in a folder of tests may also serve any script. */
export async function usedBySource(
  helpers: readonly string[],
  { paths, read }: ProjectFiles,
  isTestFile: Matcher,
): Promise<string[]> {
  const product = paths.filter((path) => isCode(path) && !isTestFile(path) && !TOOLING.test(path));
  const noScripts = product.filter((path) => /\//.test(path) && !/^(bin|tasks|build|ci)\//.test(path));
  return [
    ...(await importedAmong(
      helpers.filter((path) => !isInTestFolder(path)),
      product,
      read,
    )),
    ...(await importedAmong(helpers.filter(isInTestFolder), noScripts, read)),
  ];
}

/** The test-side files, outside folders of tests, that have a test of their own name. */
function withOwnTest({ paths }: ProjectFiles, isTestFile: Matcher): string[] {
  const stemOf = (path: string) => posix.basename(path).replace(/^test[_-]|([._-](test|spec)|Tests?)?\.\w+$/g, '');
  const tested = new Set(paths.filter((path) => isNamedAsTest(path)).map(stemOf));
  for (const path of paths) if (!isTestFile(path)) tested.delete(stemOf(path));
  return paths.filter(
    (path) =>
      isCode(path) &&
      isTestFile(path) &&
      !isNamedAsTest(path) &&
      !/(^|\/)_*(tests?|mocks|fixtures)_*\//.test(path) &&
      tested.has(stemOf(path)),
  );
}

/** The test-side files that seem to be code under test. A change to one would be left out when the base's tests run. */
export async function codeUnderTest(files: ProjectFiles, isTestFile: Matcher): Promise<string[]> {
  const helpers = files.paths.filter((path) => isCode(path) && isTestFile(path) && !isNamedAsTest(path));
  return sortedSet([...(await usedBySource(helpers, files, isTestFile)), ...withOwnTest(files, isTestFile)]);
}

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
  const packages = new Set(paths.filter((path) => manifestAt(path)?.identity).map(posix.dirname));
  const isPackage = (folder: string) => packages.has(folder) || paths.includes(posix.join(folder, '../__init__.py'));
  return sortedSet(folders).filter((folder) => !isPackage(folder));
}

/** The runners' conventions, with the helper folders that no source imports, and without any code under test. */
export async function findTestSide(files: ProjectFiles, conventions: readonly string[]): Promise<string[]> {
  const folders = helperFolders(files, matcher(conventions));
  const tested = await codeUnderTest(files, matcher([...conventions, ...folders]));
  const helpers = folders.filter((folder) => !tested.some((path) => path.startsWith(`${folder}/`)));
  const isConventional = matcher(conventions);
  return [
    ...conventions,
    ...helpers.map((folder) => `${folder}/**`),
    ...tested.filter(isConventional).map((path) => `!${path}`),
  ];
}

const QUOTES = ["'", '"', '`'];

/** The ends of the literals by which code names a file, and of those by which it may work the name out. */
export function literalsFor(path: string): { whole: string[]; computed: string[] } {
  const folder = posix.basename(posix.dirname(path));
  return {
    whole: QUOTES.map((quote) => posix.basename(path) + quote),
    computed: folder === '.' ? [] : [...QUOTES, '$', '{', '*'].map((next) => `${folder}/${next}`),
  };
}

export const isData = (path: string): boolean =>
  !isCode(path) && !isProse(path) && !isDependencyFile(path) && !TOOLING.test(path);

/** Whether only tests name a file of data, such as expected values. `having` gives the files that have a text. */
export function isNamedByTestsAlone(
  path: string,
  having: (text: string) => readonly string[],
  isTestFile: Matcher,
): boolean {
  const { whole, computed } = literalsFor(path);
  const isProduct = (file: string) => isCode(file) && !isTestFile(file) && !TOOLING.test(file);
  return (
    whole.flatMap(having).some((file) => isCode(file) && isTestFile(file)) &&
    ![...whole, ...computed].flatMap(having).some(isProduct)
  );
}
