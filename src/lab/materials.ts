import { join } from 'node:path';
import type { Sides } from '../change/sides.js';
import { sideOf, splitSides } from '../change/sides.js';
import type { Change } from '../core/files/change.js';
import type { Matcher } from '../core/globs.js';
import { matcher } from '../core/globs.js';
import { statOf } from '../host/files.js';
import { findPaths } from '../host/find-files.js';
import type { Git } from '../host/git/git.js';
import type { Grants } from '../policy/grants.js';
import type { EvidenceRule } from '../policy/policy.js';
import { changedTexts } from '../workspace/scan/changed-lines.js';
import { isDependencyFolder } from '../workspace/scan/protected-paths.js';
import type { SourceState } from '../workspace/scan/source-state.js';
import type { Workspace } from '../workspace/workspace.js';
import type { TestCommands } from './read-run.js';
import { installFolders } from './trees/installs.js';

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
}

/** What the ignored entries of a workspace hold besides code. */
const isLitter = (root: string, path: string) =>
  /\.(pyc|log|DS_Store|tsbuildinfo)$/.test(path) ||
  path.split('/').some((name) => isDependencyFolder(join(root, path), name));

/** Undefined where there is no base, or no test command, to make trials from. */
export async function materialsOf(
  workspace: Workspace,
  source: SourceState,
  changes: readonly Change[] | undefined,
  { run: tests, prepare = [], share = [], testFiles = [], grant: grants = {} }: EvidenceRule,
): Promise<Materials | undefined> {
  const { session, base, root } = workspace;
  const { git } = session;
  if (!git || !base || !changes || !tests) return undefined;
  const ignored = await git.ignored();
  const installs = installFolders(workspace, source, ignored);
  const shared = findPaths(workspace, share).filter((path) => !source.files.has(path));
  const isTestFile = matcher(testFiles, workspace);
  const isInstalled = (path: string) => installs.some((folder) => `${path}/`.startsWith(`${folder}/`));
  const isPlainManifest = ({ path, before }: Change) =>
    sideOf(path, isTestFile) === 'both' && statOf(join(root, path))?.isFile() && !before?.includes(':');
  const own = changes.filter(({ path }) => !isInstalled(path));
  const unseen = ignored
    .map((path) => path.replace(/\/$/, ''))
    .filter((path) => isTestFile(path) && !isInstalled(path) && !shared.includes(path))
    .filter((path) => !source.isGenerated(path) && !isLitter(root, path));
  const manifests = await changedTexts(git, own.filter(isPlainManifest));
  const pathsIn = (folder: string) => source.files.startingWith(folder);
  const sides = splitSides({ changes: own, isTestFile, manifests, pathsIn }, unseen);
  return { workspace, git, grants, base, source, sides, isTestFile, commands: { prepare, tests }, installs, shared };
}
