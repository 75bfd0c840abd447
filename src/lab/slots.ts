import { join } from 'node:path';
import { codeOf } from '../core/errors.js';
import { makeFolder, writeAtomically } from '../host/files.js';
import { withLock } from '../host/processes/lock.js';
import { inScratchFolder } from '../host/scratch-folder.js';
import { SLOTS_MARK } from '../store/cache-file.js';
import type { Call } from '../workspace/call.js';
import type { Workspace } from '../workspace/workspace.js';

export interface Slot {
  /** No two trials that run at once have the same. It counts from 0. */
  number: number;
  folder: string;
}

/** Folders that last between trials, for builds and copies of installs. Each serves one trial at a time. */
export class Slots {
  readonly #taken = new Set<number>();
  readonly #folder: string;

  constructor(
    { session, root }: Workspace,
    private readonly call: Call,
  ) {
    this.#folder = session.cachePath('slots', root);
  }

  /** False if the cache cannot be written, which then only costs time. */
  #prepare(slot: string): boolean {
    try {
      makeFolder(slot);
      writeAtomically(join(this.#folder, SLOTS_MARK), '');
      return true;
    } catch (error) {
      if (!codeOf(error)) throw error;
      return false;
    }
  }

  async use<T>(work: (slot: Slot) => Promise<T>): Promise<T> {
    let number = 0;
    while (this.#taken.has(number)) number++;
    const folder = join(this.#folder, String(number));
    const wait = { signal: this.call.signal, onWait: () => this.call.progress('Waiting for another trial') };
    this.#taken.add(number);
    const working = this.#prepare(folder)
      ? withLock(`${folder}.lock`, wait, () => work({ number, folder }))
      : inScratchFolder((temporary) => work({ number, folder: temporary }));
    return working.finally(() => this.#taken.delete(number));
  }
}
