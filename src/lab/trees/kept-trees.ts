import { closeScratchFolder, openScratchFolder } from '../../host/scratch-folder.js';
import type { Scratch } from './assemble.js';
import { mirror } from './mirror.js';

const MOST_KEPT = 8;

const copyExactly = (from: string, to: string) =>
  mirror(
    from,
    to,
    (path) => path,
    () => false,
  );

/** Trees that are built and wait for the next fault. No trial can reach the copy from which each is put back as it was. */
export class KeptTrees {
  /** The one that was used longest ago comes first. */
  readonly #idle = new Map<string, Scratch>();
  readonly #copies = new Map<Scratch, string>();

  /** Notes a tree as it is now, before any test has run in it. */
  async keep(scratch: Scratch): Promise<void> {
    const copy = await openScratchFolder();
    this.#copies.set(scratch, copy);
    await copyExactly(scratch.folder, copy);
  }

  async take(key: string): Promise<Scratch | undefined> {
    const scratch = this.#idle.get(key);
    const copy = scratch && this.#copies.get(scratch);
    this.#idle.delete(key);
    if (scratch && copy) await copyExactly(copy, scratch.folder);
    return scratch;
  }

  /** Ends a trial's use of a tree. One that was not noted is removed. */
  async release(key: string, scratch: Scratch): Promise<void> {
    if (!this.#copies.has(scratch)) return closeScratchFolder(scratch.folder);
    this.#idle.set(key, scratch);
    for (const [oldest, tree] of [...this.#idle].slice(0, -MOST_KEPT))
      if (this.#idle.delete(oldest)) await this.#remove(tree);
  }

  async #remove(scratch: Scratch): Promise<void> {
    const folders = [scratch.folder, this.#copies.get(scratch) ?? []].flat();
    this.#copies.delete(scratch);
    await Promise.all(folders.map(closeScratchFolder));
  }

  async close(): Promise<void> {
    this.#idle.clear();
    await Promise.all([...this.#copies.keys()].map((scratch) => this.#remove(scratch)));
  }
}
