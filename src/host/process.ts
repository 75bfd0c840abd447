import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { codeOf } from '../core/errors.js';
import { LIMITS } from '../core/limits.js';

export interface ProcessSpec {
  argv: readonly string[];
  cwd: string;
  env: NodeJS.ProcessEnv;
  timeoutMs: number;
  signal?: AbortSignal | undefined;
  input?: string | Uint8Array | undefined;
  /** Bytes kept of each stream. Past that the start is dropped or, with `stopOnFlood`, the process is ended. */
  outputBytes?: number | undefined;
  stopOnFlood?: boolean | undefined;
  /** Passes output on to our own streams. Never for a server, whose stdout is the protocol. */
  echo?: boolean | undefined;
  /** Also looks for descendants that left the process group. Linux only. */
  findEscapees?: boolean | undefined;
}

export interface ProcessResult {
  ending: 'exit' | 'signal' | 'timeout' | 'cancelled' | 'flooded' | 'not-started';
  exitCode: number | null;
  stdout: Buffer;
  stderr: Buffer;
  /** Some output was dropped. */
  truncated: boolean;
  /** A descendant outlived the command, and was ended. */
  leftBehind: boolean;
}

const GRACE_MS = 500;
const SWEEPS = 8;
const SWEEP_PAUSE_MS = 10;
const MARKER = 'GATEWRIGHT_RUN';
const running = new Set<number>();

function signalProcess(pid: number, signal: NodeJS.Signals): boolean {
  try {
    return process.kill(pid, signal);
  } catch (error) {
    if (codeOf(error) === 'ESRCH' || codeOf(error) === 'EPERM') return false;
    throw error;
  }
}

const groupOf = (pid: number) => (process.platform === 'win32' ? pid : -pid);

process.once('exit', () => {
  for (const pid of running) signalProcess(groupOf(pid), 'SIGKILL');
});

/** Undefined for a process that has gone, or is not ours to read. */
function procFile(pid: number, name: string): string | undefined {
  try {
    return readFileSync(`/proc/${pid}/${name}`, 'latin1');
  } catch {
    return undefined;
  }
}

/** Fields 3, 6 and 22 of proc_pid_stat(5), which follow a name that may hold anything. */
function statusOf(pid: number): { alive: boolean; session: number; startedAt: number } | undefined {
  const line = procFile(pid, 'stat');
  const fields = line?.slice(line.lastIndexOf(')') + 2).split(' ');
  return fields && { alive: fields[0] !== 'Z', session: Number(fields[3]), startedAt: Number(fields[19]) };
}

/** Ends what a command started, known by its session or by the marker that it inherited. True if there was any. */
async function endDescendants(leader: number, startedAt: number, marker: string): Promise<boolean> {
  let found = false;
  for (let round = 0; round < SWEEPS; round++) {
    let settled = true;
    for (const pid of readdirSync('/proc').map(Number).filter(Number.isInteger)) {
      const status = statusOf(pid);
      if (status && (!status.alive || status.startedAt < startedAt)) continue;
      const environment = procFile(pid, 'environ');
      const ours = status?.session === leader || environment?.includes(`${MARKER}=${marker}`);
      if (ours) found = signalProcess(pid, 'SIGKILL') || found;
      // One that was just ended, or has just gone, may have forked; one in the middle of exec shows no environment.
      if (ours || !status || environment === '') settled = false;
    }
    if (settled) break;
    await sleep(SWEEP_PAUSE_MS);
  }
  return found;
}

class Tail {
  readonly #chunks: Buffer[] = [];
  #kept = 0;
  seen = 0;

  constructor(readonly most: number) {}

  add(chunk: Buffer): void {
    this.#chunks.push(chunk);
    this.#kept += chunk.length;
    this.seen += chunk.length;
    while (this.#kept - (this.#chunks[0]?.length ?? 0) >= this.most) this.#kept -= this.#chunks.shift()?.length ?? 0;
  }

  bytes(): Buffer {
    return Buffer.concat(this.#chunks).subarray(Math.max(0, this.#kept - this.most));
  }
}

/** Runs a program without a shell, in a process group of its own that never outlives the call. */
export function runProcess(spec: ProcessSpec): Promise<ProcessResult> {
  const [program = '', ...args] = spec.argv;
  const stdout = new Tail(spec.outputBytes ?? LIMITS.childOutputBytes);
  const stderr = new Tail(spec.outputBytes ?? LIMITS.childOutputBytes);
  const marker = spec.findEscapees ? randomUUID() : undefined;
  let ending: ProcessResult['ending'] | undefined;
  let leftBehind = false;
  const result = (exitCode: number | null): ProcessResult => ({
    ending: ending ?? (exitCode === null ? 'signal' : 'exit'),
    exitCode: ending ? null : exitCode,
    stdout: stdout.bytes(),
    stderr: stderr.bytes(),
    truncated: Math.max(stdout.seen, stderr.seen) > stdout.most,
    leftBehind,
  });
  if (spec.signal?.aborted) return Promise.resolve({ ...result(null), ending: 'cancelled' });

  return new Promise((resolve) => {
    const child = spawn(program, args, {
      cwd: spec.cwd,
      env: marker ? { ...spec.env, [MARKER]: marker } : spec.env,
      detached: process.platform !== 'win32',
      stdio: [spec.input === undefined ? 'ignore' : 'pipe', 'pipe', 'pipe'],
    });
    const { pid } = child;
    child.on('error', () => {
      ending ??= 'not-started';
      resolve(result(null));
    });
    if (pid === undefined) return;
    running.add(pid);
    const startedAt = marker ? statusOf(pid)?.startedAt : undefined;
    let sweep: Promise<boolean> | undefined;
    const stop = (reason: ProcessResult['ending']) => {
      if (ending) return;
      ending = reason;
      if (!running.has(pid)) return;
      signalProcess(groupOf(pid), 'SIGTERM');
      timers.push(setTimeout(() => running.has(pid) && signalProcess(groupOf(pid), 'SIGKILL'), GRACE_MS));
    };
    const timers = [setTimeout(() => stop('timeout'), spec.timeoutMs)];
    const cancel = () => stop('cancelled');
    spec.signal?.addEventListener('abort', cancel);
    for (const [stream, tail, ours] of [
      [child.stdout, stdout, 'stdout'],
      [child.stderr, stderr, 'stderr'],
    ] as const) {
      stream?.on('data', (chunk: Buffer) => {
        tail.add(chunk);
        if (spec.echo) process[ours].write(chunk);
        if (spec.stopOnFlood && tail.seen > tail.most) stop('flooded');
      });
    }
    // A child that ignores its input closes the pipe; its exit says all that matters.
    child.stdin?.on('error', () => undefined).end(spec.input);
    child.on('exit', () => {
      running.delete(pid);
      if (marker && startedAt !== undefined) sweep = endDescendants(pid, startedAt, marker);
      const grouped = process.platform !== 'win32' && signalProcess(-pid, 'SIGKILL');
      // Where processes can be listed, the list decides: a group also counts members that have died but are not yet reaped.
      leftBehind = !sweep && grouped;
      timers.push(
        setTimeout(
          () =>
            setImmediate(() => {
              // Whatever still holds the pipes has left the group.
              leftBehind = true;
              child.stdout?.destroy();
              child.stderr?.destroy();
            }),
          4 * GRACE_MS,
        ),
      );
    });
    child.on('close', async (exitCode) => {
      timers.forEach(clearTimeout);
      spec.signal?.removeEventListener('abort', cancel);
      if (await sweep) leftBehind = true;
      resolve(result(exitCode));
    });
  });
}

export function describeEnding({ ending, exitCode }: Pick<ProcessResult, 'ending' | 'exitCode'>): string {
  const endings = {
    exit: `exited ${exitCode}`,
    signal: 'was killed',
    timeout: 'timed out',
    cancelled: 'was cancelled',
    flooded: 'wrote too much output',
    'not-started': 'could not be started',
  };
  return endings[ending];
}

/** Our environment without our settings, the signing key and the store's connection string among them. */
export function childEnvironment(secrets: readonly string[] = []): NodeJS.ProcessEnv {
  const inherited = Object.entries(process.env).filter(
    ([name, value]) => !name.startsWith('GATEWRIGHT_') && !secrets.some((secret) => value?.includes(secret)),
  );
  return Object.fromEntries(inherited);
}
