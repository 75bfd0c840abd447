import { mkdirSync } from 'node:fs';
import { basename, join, posix, resolve } from 'node:path';
import type { Overlay } from '../../change/sides.js';
import { splitPattern } from '../../core/globs.js';
import { statOf } from '../../host/files.js';
import { Git, LINK_MODE, SUBMODULE_MODE } from '../../host/git/git.js';
import { checkOut, stage } from '../../host/git/scratch-repository.js';
import { outputPatterns } from '../../policy/policy.js';
import { pythonSiteIn } from '../../workspace/running/python-site.js';
import type { SourceState } from '../../workspace/scan/source-state.js';
import type { Workspace } from '../../workspace/workspace.js';
import type { Materials } from '../materials.js';
import { environmentIn, furnish, ownPlacesIn, relocated, type TrialFolders } from './environment.js';
import type { SharedFolders } from './shared-folders.js';
import { ScratchTree } from './tree.js';

/** A scratch tree, ready for the policy's commands. */
export interface Scratch {
  tree: ScratchTree;
  /** The temporary folder that holds the tree, and all else that is the trial's own. */
  folder: string;
  folders: TrialFolders;
  /** The workspace, as commands that run in the tree see it. */
  workspace: Workspace;
  /** The variables of a trial, and those of a run that only takes place in the tree. */
  adapt(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv;
  moved(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv;
  relocate(text: string): string;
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

/** A link that the project itself has may lead back into the workspace. */
async function repointLinks(
  tree: ScratchTree,
  paths: Iterable<string>,
  { git, base }: Materials,
  relocate: Scratch['relocate'],
) {
  const files = await git.tree(base);
  const committed = files.paths.filter((_, at) => files.valueAt(at)?.mode === LINK_MODE);
  for (const path of [...committed, ...paths]) tree.repoint(path, relocate);
}

/** Some runners do not make the folder of their report. */
function makeOutputFolders(tree: ScratchTree, { root, policy }: Workspace): void {
  for (const { base, glob } of outputPatterns(policy).map(splitPattern)) {
    const folder = glob === '' ? posix.dirname(base) : base;
    if (statOf(join(root, folder))?.isDirectory()) tree.makeFolder(posix.normalize(folder));
  }
}

/** Assembles the base with an overlay in an empty folder outside the workspace. `slot` lasts between trials. */
export async function assemble(
  materials: Materials,
  folder: string,
  { overlay, around, slot, signal }: { overlay: Overlay; around: SharedFolders; slot: string; signal: AbortSignal },
): Promise<Scratch> {
  const { workspace, git, base, source, shared } = materials;
  // The folder keeps its name, which some tools put into the names of tests.
  const top = join(folder, 'tree', basename(git.top));
  const tree = new ScratchTree(resolve(top, git.prefix));
  const relocate = (text: string) => relocated(text, git.top, top);
  await layBase(git, base, source, top, signal);
  for (const [path, stored] of materials.large) if (!overlay.has(path)) await tree.copy(path, stored);
  await layOverlay(tree, overlay, materials);
  if (overlay.size > 0) await stage(tree.root, [...overlay.keys()], signal);
  for (const path of shared.filter((one) => !tree.has(one))) await tree.copy(path, join(workspace.root, path));
  await repointLinks(tree, [...overlay.keys(), ...shared], materials, relocate);
  await around.layInto(new ScratchTree(top), slot, relocate);
  makeOutputFolders(tree, workspace);
  const folders = { home: join(folder, 'home'), temporary: join(folder, 'tmp'), builds: join(slot, 'builds') };
  furnish(folders);
  const site = pythonSiteIn(join(folder, 'site'), { move: [git.top, top] });
  return {
    tree,
    folder,
    folders,
    workspace: { ...workspace, root: tree.root },
    adapt: (env) => site.adapt(environmentIn(env, folders, relocate)),
    moved: (env) => site.adapt({ ...environmentIn(env, folders, relocate), ...ownPlacesIn(env) }),
    relocate,
  };
}
