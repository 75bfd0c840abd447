import { mkdirSync } from 'node:fs';
import { basename, delimiter, join, posix, resolve } from 'node:path';
import type { Overlay } from '../../change/sides.js';
import { splitPattern } from '../../core/globs.js';
import { namesIn, realPath, statOf } from '../../host/files.js';
import { Git, SUBMODULE_MODE } from '../../host/git/git.js';
import { checkOut, stage } from '../../host/git/scratch-repository.js';
import { inScratchFolder } from '../../host/scratch-folder.js';
import { outputPatterns } from '../../policy/policy.js';
import { keyOf } from '../../store/store.js';
import { TOOLCHAINS } from '../../toolchains/toolchains.js';
import { pythonSiteIn } from '../../workspace/running/python-site.js';
import type { SourceState } from '../../workspace/scan/source-state.js';
import type { Workspace } from '../../workspace/workspace.js';
import type { Materials } from '../materials.js';
import { shareNodeModules } from './node-modules.js';
import { ScratchTree } from './tree.js';

/** A scratch tree, ready for the policy's commands. */
export interface Scratch {
  tree: ScratchTree;
  /** A private folder beside the tree. */
  aside: string;
  /** The workspace, as commands that run in the tree see it. */
  workspace: Workspace;
  options: { adapt(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv; adaptArgv(argv: string[]): string[] };
}

/** The base, with its submodules where this checkout has them, and its large files as they are on disk. */
async function layBase(git: Git, commit: string, source: SourceState, top: string, signal: AbortSignal): Promise<void> {
  const files = await git.tree(commit);
  const isLeftOut = (path: string) => source.listing.skipped.has(path) && source.files.get(path)?.mode === 0;
  const isWhole = git.prefix === '' && source.listing.skipped.size === 0;
  const only = isWhole ? undefined : files.paths.filter((path) => !isLeftOut(path)).map((path) => git.prefix + path);
  await checkOut(git, commit, top, { only, signal });
  const tree = new ScratchTree(resolve(top, git.prefix));
  mkdirSync(tree.root, { recursive: true });
  for (const [at, path] of source.files.paths.entries()) {
    const state = source.files.valueAt(at);
    if (state?.converted?.startsWith('lfs:') && state.id === files.get(path)?.id)
      await tree.copy(path, join(git.root, path));
  }
  for (const [path, state] of source.submodules) {
    const entry = files.get(path);
    const inner = entry?.mode === SUBMODULE_MODE ? await Git.open(join(git.root, path)) : undefined;
    if (entry && (await inner?.commit(entry.id)) && inner)
      await layBase(inner, entry.id, state, join(tree.root, path), signal);
  }
}

/** A submodule is copied as the files that are its source. */
async function copySource(
  tree: ScratchTree,
  path: string,
  root: string,
  submodule: SourceState | undefined,
): Promise<void> {
  if (!submodule) return tree.copy(path, join(root, path));
  tree.remove(path);
  for (const inner of submodule.files.paths)
    await copySource(tree, `${path}/${inner}`, root, submodule.submodules.get(inner));
}

async function layOverlay(tree: ScratchTree, overlay: Overlay, { workspace, source }: Materials): Promise<void> {
  for (const [path, content] of overlay) if (content === null) tree.remove(path);
  for (const [path, content] of overlay) {
    if (content === 'workspace') await copySource(tree, path, workspace.root, source.submodules.get(path));
    else if (content) tree.write(path, content.text);
  }
}

/** Where the root is a folder of a larger repository, all that is around it is shared like an installed package. */
function surroundings(prefix: string, top: string): string[] {
  const steps = prefix.split('/').slice(0, -1);
  return steps.flatMap((step, at) => {
    const folder = steps.slice(0, at).join('/');
    return namesIn(join(top, folder))
      .filter((name) => name !== step && name !== '.git')
      .map((name) => posix.join(folder, name));
  });
}

function shareInstalls(
  tree: ScratchTree,
  top: string,
  paths: readonly string[],
  relocate: (text: string) => string,
): void {
  for (const path of paths.filter((one) => !tree.has(one))) {
    if (posix.basename(path) !== 'node_modules') tree.link(path, join(top, path));
    else {
      tree.makeFolder(path);
      shareNodeModules(realPath(join(top, path)), join(tree.root, path), relocate);
    }
  }
}

/** Some runners do not make the folder of their report. */
function makeOutputFolders(tree: ScratchTree, { root, policy }: Workspace): void {
  for (const { base, glob } of outputPatterns(policy).map(splitPattern)) {
    const folder = glob === '' ? posix.dirname(base) : base;
    if (statOf(join(root, folder))?.isDirectory()) tree.makeFolder(posix.normalize(folder));
  }
}

function environmentIn(
  { session, root }: Workspace,
  env: NodeJS.ProcessEnv,
  relocate: (text: string) => string,
): NodeJS.ProcessEnv {
  const inherited = Object.entries(env).filter(
    ([name]) => !/^GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|PREFIX)$/.test(name),
  );
  const builds = (toolchain: string) => session.cachePath(`${toolchain.toLowerCase()}/${keyOf(root)}`);
  const moved = Object.fromEntries(inherited.map(([name, value]) => [name, value && relocate(value)]));
  return {
    ...moved,
    // A program may lie in an ignored folder, which the tree lacks.
    ...(moved.PATH !== env.PATH && { PATH: [moved.PATH, env.PATH].join(delimiter) }),
    ...Object.assign({}, ...TOOLCHAINS.map(({ name, variables }) => variables?.(builds(name)))),
  };
}

/** Assembles the base with an overlay outside the workspace, does work there, and removes it. */
export function inScratchTree<T>(
  materials: Materials,
  overlay: Overlay,
  signal: AbortSignal,
  work: (scratch: Scratch) => Promise<T>,
): Promise<T> {
  const { workspace, git, base, source, installs, shared } = materials;
  const from = resolve(workspace.root, git.prefix.replace(/[^/]+/g, '..'));
  return inScratchFolder(async (folder) => {
    // The folder keeps its name, which some tools put into the names of tests.
    const top = join(folder, 'tree', basename(from));
    const tree = new ScratchTree(resolve(top, git.prefix));
    const relocate = (text: string) =>
      text.split(from).reduce((done, rest) => done + (/^[\w.@+-]/.test(rest) ? from : top) + rest);
    await layBase(git, base, source, top, signal);
    await layOverlay(tree, overlay, materials);
    if (overlay.size > 0) await stage(tree.root, [...overlay.keys()], signal);
    for (const path of shared.filter((one) => !tree.has(one))) await tree.copy(path, join(workspace.root, path));
    shareInstalls(
      new ScratchTree(top),
      from,
      [...surroundings(git.prefix, from), ...installs.map((path) => git.prefix + path)],
      relocate,
    );
    makeOutputFolders(tree, workspace);
    const aside = join(folder, 'aside');
    const site = pythonSiteIn(aside, { move: [from, top] });
    return work({
      tree,
      aside,
      workspace: { ...workspace, root: tree.root },
      options: {
        adapt: (env) => site.adapt(environmentIn(workspace, env, relocate)),
        adaptArgv: (argv) => argv.map(relocate),
      },
    });
  });
}
