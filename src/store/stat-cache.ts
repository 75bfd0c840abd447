import { isSettled, statOf } from '../host/files.js';

/** What is known of one path without reading it. */
export interface FileState {
  /** Its content id, or '' until it has been read. */
  id: string;
  mode: number;
  size: number;
  ino: number;
  mtimeMs: number;
  ctimeMs: number;
  /** It had stopped changing when it was looked at, so the same times later mean the same content. */
  settled: boolean;
  /** The glance that last looked at it. */
  glance: number;
}

/** The content ids of a workspace's files. An id stands while the size, inode and times do: a change time cannot be set back. */
export class StatCache {
  readonly #states = new Map<string, FileState>();
  #glances = 0;

  constructor(readonly root: string) {}

  /** Starts a look at the workspace. Within one glance a path is asked of the file system once, whoever asks. */
  glance(): Glance {
    const glance = ++this.#glances;
    const started = Date.now();
    return (path) => {
      const known = this.#states.get(path);
      if (known?.glance === glance) return known;
      const stats = statOf(`${this.root}/${path}`);
      if (!stats) {
        this.#states.delete(path);
        return undefined;
      }
      const { mode, size, ino, mtimeMs, ctimeMs } = stats;
      if (
        known?.settled &&
        known.ctimeMs === ctimeMs &&
        known.mtimeMs === mtimeMs &&
        known.size === size &&
        known.ino === ino
      ) {
        known.glance = glance;
        return known;
      }
      const state = { id: '', mode, size, ino, mtimeMs, ctimeMs, settled: isSettled(stats, started), glance };
      this.#states.set(path, state);
      return state;
    };
  }
}

export type Glance = (path: string) => FileState | undefined;
