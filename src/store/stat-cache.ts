import { once } from 'node:events';
import type { Stats } from 'node:fs';
import { Worker } from 'node:worker_threads';
import { PathMap } from '../core/files/path-map.js';
import { installedPath } from '../core/installed.js';
import { isDenied, isSettled, refuseUnreadable, statOf } from '../host/files.js';
import type { StatRequest } from '../host/stat-worker.js';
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
  /** The files of the last saved scan, and then any others. */
  #saved = new PathMap<FileState>();
  #savedStates: (FileState | undefined)[] = [];
  readonly #others = new Map<string, FileState>();
  #glances = 0;
  #loaded = false;

  /** Without a `file` the cache lasts as long as the process. */
  constructor(
    readonly root: string,
    readonly file?: string,
  ) {}

  /** Loads the last saved scan, the first time that this is asked. Many files are checked on another thread meanwhile. */
  async load(look: Glance): Promise<void> {
    const saved = this.#loaded || !this.file ? undefined : readCache<Saved>(this.file, VERSION);
    this.#loaded = true;
    if (!saved?.paths) return;
    const many = saved.numbers.length > WORTH_A_THREAD * NUMBERS;
    const checking = many ? unchangedAmong({ root: this.root, paths: saved.paths, numbers: saved.numbers }) : undefined;
    const states = statesIn(saved);
    this.#saved = new PathMap(saved.paths.split('\0'));
    this.#savedStates = [...states];
    (await checking)?.forEach((unchanged, at) => {
      const state = states[at];
      if (unchanged && state) state.glance = look.number;
    });
  }

  /** Keeps the ids of these paths, which are sorted, for the next process. */
  save(paths: readonly string[]): void {
    const states = paths.flatMap((path) => {
      const state = this.#savedStates[this.#saved.indexOf(path)] ?? this.#others.get(path);
      return state?.settled && state.id ? [[path, state] as const] : [];
    });
    if (this.file) writeStates(this.file, states);
  }

  #stateOf(path: string, known: FileState | undefined, glance: number, started: number): FileState | undefined {
    let stats: Stats | undefined;
    try {
      stats = statOf(`${this.root}/${path}`);
    } catch (error) {
      if (isDenied(error)) refuseUnreadable(path);
      throw error;
    }
    if (!stats) return undefined;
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
    return {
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
  }

  /** Starts a look at the workspace. Within one glance a path is asked of the file system once, whoever asks. */
  glance(): Glance {
    const glance = ++this.#glances;
    const started = Date.now();
    const look = (path: string) => {
      const at = this.#saved.indexOf(path);
      const known = at < 0 ? this.#others.get(path) : this.#savedStates[at];
      if (known?.glance === glance) return known;
      const state = this.#stateOf(path, known, glance, started);
      if (at >= 0) this.#savedStates[at] = state;
      else if (!state) this.#others.delete(path);
      else if (state !== known) this.#others.set(path, state);
      return state;
    };
    return Object.assign(look, { number: glance });
  }
}

export type Glance = ((path: string) => FileState | undefined) & { number: number };

/** Columns, which load many times faster than an object for each file. */
interface Saved {
  paths: string;
  ids: string;
  converted: Map<number, string>;
  numbers: Float64Array;
}

const VERSION = 'file states 1';
const NUMBERS = 5;
const WORTH_A_THREAD = 30_000;

function statesIn({ ids, converted, numbers }: Saved): FileState[] {
  const number = (at: number, column: number) => numbers[at * NUMBERS + column] ?? 0;
  return ids.split(' ').map((id, at) => ({
    id,
    converted: converted.get(at),
    mode: number(at, 0),
    size: number(at, 1),
    ino: number(at, 2),
    mtimeMs: number(at, 3),
    ctimeMs: number(at, 4),
    settled: true,
    glance: 0,
  }));
}

async function unchangedAmong(workerData: StatRequest): Promise<Uint8Array> {
  const [flags] = await once(new Worker(installedPath('dist', 'stat-worker.js'), { workerData }), 'message');
  return flags;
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
