import { basename, join } from 'node:path';
import { isCode, isProse } from '../change/code-files.js';
import { withInlineTests } from '../change/inline-tests.js';
import type { Sides } from '../change/sides.js';
import { sideOf, splitSides } from '../change/sides.js';
import { isData, isNamedByTestsAlone, literalsFor } from '../change/test-side.js';
import type { Change } from '../core/files/change.js';
import type { Matcher } from '../core/globs.js';
import { groupBy } from '../core/order.js';
import { statOf } from '../host/files.js';
import { findPaths } from '../host/find-files.js';
import type { Git } from '../host/git/git.js';
import { languageOf } from '../languages/languages.js';
import type { Grants } from '../policy/grants.js';
import type { EvidenceRule } from '../policy/policy.js';
import { isDependencyFile } from '../toolchains/toolchains.js';
import { testSideIn } from '../workspace/scan/changed-code.js';
import { changedTexts } from '../workspace/scan/changed-lines.js';
import { installFolders } from '../workspace/scan/installed.js';
import { isDependencyFolder } from '../workspace/scan/protected-paths.js';
import type { SourceState } from '../workspace/scan/source-state.js';
import type { Workspace } from '../workspace/workspace.js';
import type { TestCommands } from './read-run.js';

/** What every trial of one change is made from. */
export interface Materials {
  workspace: Workspace;
  git: Git;
  base: string;
  source: SourceState;
  sides: Sides;
  isTestFile: Matcher;
  commands: TestCommands;
  /** Folders of installed packages. */
  installs: readonly string[];
  /** Ignored files that the policy shares. */
  shared: readonly string[];
  grants: Grants;
  /** By path, where Git LFS keeps the base's version of a changed file, if it has that. */
  large: ReadonlyMap<string, string>;
}

const MOST_DATA_FILES = 500;

/** What the ignored entries of a workspace hold besides code. */
const isLitter = (root: string, path: string) =>
  /\.(pyc|log|DS_Store|tsbuildinfo)$/.test(path) ||
  path.split('/').some((name) => isDependencyFolder(join(root, path), name));

/** The changed files of data that are test side, since only tests name them. */
async function dataOfTests(git: Git, base: string, changes: readonly Change[], isTestFile: Matcher): Promise<string[]> {
  const data = changes.filter(({ path }) => isData(path) && !isTestFile(path)).slice(0, MOST_DATA_FILES);
  if (data.length === 0) return [];
  const atBase = groupBy(
    await git.search(base, [...new Set(data.flatMap(({ path }) => Object.values(literalsFor(path)).flat()))]),
    ({ text }) => text,
  );
  const edited = await changedTexts(
    git,
    changes.filter(({ path }) => isCode(path)),
  );
  const inBase = (text: string) => (atBase.get(text) ?? []).map(({ path }) => path);
  const inEither = (text: string) => [
    ...inBase(text),
    ...edited.filter(({ now }) => now.includes(text)).map(({ path }) => path),
  ];
  // A change cannot make the base's test data into source by naming it.
  const isOfTests = (path: string) =>
    [inBase, inEither].some((having) => isNamedByTestsAlone(path, having, isTestFile));
  return data.map(({ path }) => path).filter(isOfTests);
}

/** By path, where Git LFS keeps the base's version of each changed file of its own. */
async function largeFilesAtBase(git: Git, changes: readonly Change[]): Promise<Map<string, string>> {
  const old = changes.filter(({ path, before }) => before && !before.includes(':') && !isCode(path) && !isProse(path));
  const attributes = old.length > 0 ? await git.attributes(old.map(({ path }) => path)) : undefined;
  const large = old.filter(({ path }) => attributes?.get(path)?.filter === 'lfs');
  const pointers = await git.blobs(large.flatMap(({ before }) => before ?? []));
  return new Map(
    large.flatMap(({ path }, at) => {
      const id = /^oid sha256:([0-9a-f]{64})$/m.exec(pointers[at]?.toString('latin1', 0, 1024) ?? '')?.[1];
      return id ? [[path, join(git.commonFolder, 'lfs/objects', id.slice(0, 2), id.slice(2, 4), id)]] : [];
    }),
  );
}

/** Undefined where there is no base, or no test command, to make trials from. `testNames` are those of the change's own run. */
export async function materialsOf(
  workspace: Workspace,
  source: SourceState,
  changes: readonly Change[] | undefined,
  { run: tests, prepare = [], share = [], grant: grants = {} }: EvidenceRule,
  testNames: readonly string[] = [],
): Promise<Materials | undefined> {
  const { session, base, root } = workspace;
  const { git } = session;
  if (!git || !base || !changes || !tests) return undefined;
  const ignored = await git.ignored();
  const installs = installFolders(workspace, source, ignored);
  const shared = findPaths(workspace, share).filter((path) => !source.files.has(path));
  const isInstalled = (path: string) => installs.some((folder) => `${path}/`.startsWith(`${folder}/`));
  const own = changes.filter(({ path }) => !isInstalled(path));
  const isListed = await testSideIn(workspace, own);
  // Such as a README whose examples are doctests.
  const isRunAsTests = (path: string) =>
    !isCode(path) &&
    !isDependencyFile(path) &&
    testNames.some(
      (name) => name.endsWith(basename(path)) && name.replaceAll('/', '.').includes(path.replaceAll('/', '.')),
    );
  const more = new Set([
    ...(await dataOfTests(git, base, own, isListed)),
    ...own.map(({ path }) => path).filter(isRunAsTests),
  ]);
  const isTestFile = (path: string) => isListed(path) || more.has(path);
  const isPlain = ({ path, before }: Change) => statOf(join(root, path))?.isFile() && !before?.includes(':');
  const textsOf = (picks: (path: string) => unknown) =>
    changedTexts(
      git,
      own.filter((change) => picks(change.path) && isPlain(change)),
    );
  const unseen = ignored
    .map((path) => path.replace(/\/$/, ''))
    .filter((path) => isTestFile(path) && !isInstalled(path) && !shared.includes(path))
    .filter((path) => !source.isGenerated(path) && !isLitter(root, path));
  const manifests = await textsOf((path) => sideOf(path, isTestFile) === 'both');
  const inline = await withInlineTests(await textsOf((path) => languageOf(path)?.inlineTests && !isTestFile(path)));
  const pathsIn = (folder: string) => source.files.startingWith(folder);
  const sides = splitSides({ changes: own, isTestFile, manifests, inline, pathsIn }, unseen);
  const large = await largeFilesAtBase(git, own);
  return {
    workspace,
    git,
    grants,
    base,
    source,
    sides,
    isTestFile,
    commands: { prepare, tests },
    installs,
    shared,
    large,
  };
}
