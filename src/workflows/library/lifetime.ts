import { formatWithOptions, inspect } from 'node:util';
import type { Capture } from '../../qualification/privacy.js';

const CONSOLE_STREAMS = {
  log: 'stdout',
  info: 'stdout',
  debug: 'stdout',
  dir: 'stdout',
  table: 'stdout',
  warn: 'stderr',
  error: 'stderr',
  trace: 'stderr',
} as const;
/** Whatever a logger might shorten is kept whole, so that a canary cannot hide behind an ellipsis. */
const IN_FULL = { depth: null, maxArrayLength: null, maxStringLength: null, breakLength: Infinity };

type Stream = 'stdout' | 'stderr';
/** The console has a place of its own, so that its lines split no canary that is written in pieces. */
type Recording = Record<Stream | `console ${Stream}`, Buffer[]>;

/** Captures may overlap and end in any order, so they share one set of taps. */
const recordings = new Set<Recording>();
let restorers: (() => void)[] = [];

/** Has `listen` see each call of a method, and gives the way to put the method back. */
function tap(owner: object, name: string, listen: (args: unknown[]) => void): () => void {
  const before = Object.getOwnPropertyDescriptor(owner, name);
  const method = Reflect.get(owner, name);
  Reflect.set(owner, name, (...args: unknown[]) => {
    listen(args);
    return Reflect.apply(method, owner, args);
  });
  return () => (before ? Object.defineProperty(owner, name, before) : Reflect.deleteProperty(owner, name));
}

function bytesWritten([chunk, encoding]: unknown[]): Buffer {
  if (chunk instanceof Uint8Array) return Buffer.from(chunk);
  return Buffer.from(String(chunk), typeof encoding === 'string' && Buffer.isEncoding(encoding) ? encoding : 'utf8');
}

function installTaps(): (() => void)[] {
  const record = (place: keyof Recording, bytes: Buffer) => {
    for (const recording of recordings) recording[place].push(bytes);
  };
  return [
    ...(['stdout', 'stderr'] as const).map((stream) =>
      tap(process[stream], 'write', (args) => record(stream, bytesWritten(args))),
    ),
    ...Object.entries(CONSOLE_STREAMS).map(([method, stream]) =>
      tap(console, method, (args) =>
        record(`console ${stream}`, Buffer.from(`${formatWithOptions(IN_FULL, ...args)}\n`)),
      ),
    ),
  ];
}

export interface Lifetime<T> {
  result: T | undefined;
  threw: boolean;
  error: unknown;
  /** The surfaces `stdout`, `stderr` and `thrown-error`. */
  captures: Capture[];
}

/** Records all that this process prints while `work` runs, and what it throws. Output still goes through. Child processes are not seen. */
export async function captureQualificationLifetime<T>(work: () => T | Promise<T>): Promise<Lifetime<T>> {
  const recording: Recording = { stdout: [], stderr: [], 'console stdout': [], 'console stderr': [] };
  if (recordings.size === 0) restorers = installTaps();
  recordings.add(recording);
  let ending: Omit<Lifetime<T>, 'captures'>;
  try {
    ending = { result: await work(), threw: false, error: undefined };
  } catch (error) {
    ending = { result: undefined, threw: true, error };
  } finally {
    recordings.delete(recording);
    if (recordings.size === 0) for (const restore of restorers) restore();
  }
  const printed = (['stdout', 'stderr'] as const).map((surface) => ({
    surface,
    content: Buffer.concat([...recording[surface], ...recording[`console ${surface}`]]).toString(),
  }));
  const { threw, error } = ending;
  // Inspecting escapes the text of a thrown string.
  const thrown = typeof error === 'string' ? error : inspect(error, { ...IN_FULL, showHidden: true });
  return { ...ending, captures: [...printed, { surface: 'thrown-error', content: threw ? thrown : '' }] };
}
