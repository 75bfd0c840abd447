import { readFileSync, writeFileSync } from 'node:fs';
import { basename, join, posix } from 'node:path';
import { namesIn, realPath, statOf } from '../../host/files.js';
import { within } from '../../host/paths.js';
import type { Materials } from '../materials.js';
import { isWrittenSince, mirror } from './mirror.js';
import { shareNodeModules } from './node-modules.js';
import { ScratchTree } from './tree.js';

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

/** The scripts of a virtual environment name its interpreter, and would install into the one that they came from. */
function repointScripts(copy: string, from: string): void {
  for (const name of statOf(join(copy, 'pyvenv.cfg')) ? namesIn(join(copy, 'bin')) : []) {
    const file = join(copy, 'bin', name);
    const stats = statOf(file);
    const text = stats?.isFile() && stats.size < 65_536 ? readFileSync(file, 'utf8') : '';
    if (text.includes(from) && !text.includes('\0')) writeFileSync(file, text.split(from).join(copy));
  }
}

/**
 * The installs, and the neighbours of a project in a subfolder. A trial gets a link to each, which confinement keeps it
 * from writing through. It gets a copy of its own where it has to write, and wherever there is no confinement.
 */
export class SharedFolders {
  /** By path from the top of the repository, the real one. */
  readonly #folders: Map<string, string>;
  /** By name, since the installs of one workspace lead into each other. */
  readonly #copied = new Set<string>();

  constructor(private readonly materials: Materials) {
    const { git, installs } = materials;
    const { top } = git;
    const paths = [...surroundings(git.prefix, top), ...installs.map((path) => git.prefix + path)];
    this.#folders = new Map(paths.map((path) => [path, realPath(join(top, path))]));
  }

  /** The folders that links lead into. */
  targets(): string[] {
    return [...this.#folders].flatMap(([path, real]) => {
      const linked = basename(path) === 'node_modules' ? namesIn(real).map((name) => realPath(join(real, name))) : [];
      return [real, ...linked];
    });
  }

  /** From now on, copies those that a test picks. True if that is news. */
  #copy(picks: (real: string) => boolean): boolean {
    const { size } = this.#copied;
    for (const [path, real] of this.#folders)
      if (!this.#copied.has(basename(path)) && picks(real)) this.#copied.add(basename(path));
    return this.#copied.size > size;
  }

  get hasCopies(): boolean {
    return this.#copied.size > 0;
  }

  copyAll(): void {
    this.#copy(() => true);
  }

  copyWrittenSince(time: number): void {
    this.#copy((real) => isWrittenSince(real, time));
  }

  copyAround(paths: readonly string[]): boolean {
    return this.#copy((real) => paths.some((path) => within(real, path) !== undefined));
  }

  /** `slot` is a folder that lasts between trials. `relocate` gives the place in the tree of a path in the repository. */
  async layInto(tree: ScratchTree, slot: string, relocate: (absolute: string) => string): Promise<void> {
    for (const [path, real] of [...this.#folders].filter(([one]) => !tree.has(one))) {
      if (!statOf(real)?.isDirectory()) await tree.copy(path, real);
      else if (this.#copied.has(basename(path))) {
        // The copies lie as the real ones do, so that a package still finds the installs above its own.
        const copy = join(slot, 'shared', path);
        new ScratchTree(slot).makeFoldersAbove(`shared/${path}`);
        await mirror(real, copy, relocate);
        repointScripts(copy, join(this.materials.git.top, path));
        tree.link(path, copy);
      } else if (basename(path) === 'node_modules') {
        tree.makeFolder(path);
        shareNodeModules(real, join(tree.root, path), relocate);
      } else tree.link(path, real);
    }
  }
}
