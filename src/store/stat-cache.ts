import { isDenied, isSettled, refuseUnreadable, statOf } from '../host/files.js';
import { readCache, writeCache } from './cache-file.js';

/** What is known of one path without reading it. */
export interface FileState {
  /** Its content id, or '' until it has been read. */
  id: string;
  /** Its id once git has converted it, after the name of that conversion. */
  converted?: string | undefined;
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

  #loaded = false;

  /** Without a `file` the cache lasts as long as the process. */
  constructor(
    readonly root: string,
    readonly file?: string,
  ) {}

  /** The paths that the last saved scan had, the first time that this is asked. */
  load(): string[] {
    if (this.#loaded || !this.file) return [];
    this.#loaded = true;
    const saved = readStates(this.file);
    for (const [path, state] of saved) if (!this.#states.has(path)) this.#states.set(path, state);
    return saved.map(([path]) => path);
  }

  /** Keeps the ids of these paths for the next process. */
  save(paths: readonly string[]): void {
    const states = paths.flatMap((path) => {
      const state = this.#states.get(path);
      return state?.settled && state.id ? [[path, state] as const] : [];
    });
    if (this.file) writeStates(this.file, states);
  }

  #stat(path: string) {
    try {
      return statOf(`${this.root}/${path}`);
    } catch (error) {
      if (isDenied(error)) refuseUnreadable(path);
      throw error;
    }
  }

  /** Starts a look at the workspace. Within one glance a path is asked of the file system once, whoever asks. */
  glance(): Glance {
    const glance = ++this.#glances;
    const started = Date.now();
    return (path) => {
      const known = this.#states.get(path);
      if (known?.glance === glance) return known;
      const stats = this.#stat(path);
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
      const state = {
        id: '',
        converted: undefined,
        mode,
        size,
        ino,
        mtimeMs,
        ctimeMs,
        settled: isSettled(stats, started),
        glance,
      };
      this.#states.set(path, state);
      return state;
    };
  }
}

export type Glance = (path: string) => FileState | undefined;

/** Columns, which load many times faster than an object for each file. */
interface Saved {
  paths: string;
  ids: string;
  converted: Map<number, string>;
  numbers: Float64Array;
}

const VERSION = 'file states 1';
const NUMBERS = 5;

function readStates(file: string): [string, FileState][] {
  const saved = readCache<Saved>(file, VERSION);
  if (!saved?.paths) return [];
  const ids = saved.ids.split(' ');
  const number = (at: number, column: number) => saved.numbers[at * NUMBERS + column] ?? 0;
  return saved.paths.split('\0').map((path, at) => [
    path,
    {
      id: ids[at] ?? '',
      converted: saved.converted.get(at),
      mode: number(at, 0),
      size: number(at, 1),
      ino: number(at, 2),
      mtimeMs: number(at, 3),
      ctimeMs: number(at, 4),
      settled: true,
      glance: 0,
    },
  ]);
}

function writeStates(file: string, states: readonly (readonly [string, FileState])[]): void {
  const numbers = new Float64Array(states.length * NUMBERS);
  const converted = new Map<number, string>();
  states.forEach(([, state], at) => {
    numbers.set([state.mode, state.size, state.ino, state.mtimeMs, state.ctimeMs], at * NUMBERS);
    if (state.converted) converted.set(at, state.converted);
  });
  const paths = states.map(([path]) => path).join('\0');
  writeCache(file, VERSION, {
    paths,
    ids: states.map(([, { id }]) => id).join(' '),
    converted,
    numbers,
  } satisfies Saved);
}
