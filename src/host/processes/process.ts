import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import type { Writable } from 'node:stream';
import { LIMITS } from '../../core/limits.js';
import { endDescendants, signalProcess, statusOf } from './descendants.js';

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
  onOutput?: ((chunk: Buffer, stream: 'stdout' | 'stderr') => void) | undefined;
  /** Also looks for descendants that left the process group. Linux only. */
  findEscapees?: boolean | undefined;
  /** It runs the workspace's code, so it is ended even if we are killed outright. */
  watched?: boolean | undefined;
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
const MARKER = 'GATEWRIGHT_RUN';
const running = new Set<number>();

const watched = new Set<number>();
const onWindows = () => process.platform === 'win32';

/** Windows has no process groups, and starts `npm` or `npx` only through their `.cmd` files. */
async function windowsTools() {
  const [{ default: spawn }, { default: killTree }] = await Promise.all([import('cross-spawn'), import('tree-kill')]);
  return { spawn, signalTree: (pid: number, signal: NodeJS.Signals) => killTree(pid, signal, () => undefined) };
}

const POSIX_TOOLS = { spawn, signalTree: (pid: number, signal: NodeJS.Signals) => signalProcess(-pid, signal) };

process.once('exit', () => {
  for (const pid of running) signalProcess(onWindows() ? pid : -pid, 'SIGKILL');
});

let watchdog: Writable | undefined;

/** A shell in a session of its own reads our latest list of process groups, and ends them when the pipe from us closes. */
function tellWatchdog(): void {
  if (onWindows()) return;
  if (!watchdog) {
    const script =
      'while read -r line; do groups=$line; done; for group in $groups; do kill -s KILL -- "-$group"; done';
    const shell = spawn('/bin/sh', ['-c', script], {
      cwd: '/',
      env: {},
      detached: true,
      stdio: ['pipe', 'ignore', 'ignore'],
    });
    const forget = () => {
      watchdog = undefined;
    };
    shell.on('error', forget).unref();
    watchdog = shell.stdin.on('error', forget);
  }
  watchdog.write(`${[...watched].join(' ')}\n`);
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
export async function runProcess(spec: ProcessSpec): Promise<ProcessResult> {
  const tools = onWindows() ? await windowsTools() : POSIX_TOOLS;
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
  if (spec.signal?.aborted) return { ...result(null), ending: 'cancelled' };

  return new Promise((resolve) => {
    const child = tools.spawn(program, args, {
      cwd: spec.cwd,
      env: marker ? { ...spec.env, [MARKER]: marker } : spec.env,
      detached: !onWindows(),
      stdio: [spec.input === undefined ? 'ignore' : 'pipe', 'pipe', 'pipe'],
    });
    const { pid } = child;
    child.on('error', () => {
      ending ??= 'not-started';
      resolve(result(null));
    });
    if (pid === undefined) return;
    running.add(pid);
    if (spec.watched) {
      watched.add(pid);
      tellWatchdog();
    }
    const startedAt = marker ? statusOf(pid)?.startedAt : undefined;
    let sweep: Promise<boolean> | undefined;
    const stop = (reason: ProcessResult['ending']) => {
      if (ending) return;
      ending = reason;
      if (!running.has(pid)) return;
      tools.signalTree(pid, 'SIGTERM');
      timers.push(setTimeout(() => running.has(pid) && tools.signalTree(pid, 'SIGKILL'), GRACE_MS));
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
        spec.onOutput?.(chunk, ours);
        if (spec.stopOnFlood && tail.seen > tail.most) stop('flooded');
      });
    }
    // A child that ignores its input closes the pipe; its exit says all that matters.
    child.stdin?.on('error', () => undefined).end(spec.input);
    child.on('exit', () => {
      running.delete(pid);
      if (marker && startedAt !== undefined) sweep = endDescendants(pid, startedAt, `${MARKER}=${marker}`);
      const grouped = !onWindows() && signalProcess(-pid, 'SIGKILL');
      if (watched.delete(pid)) tellWatchdog();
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
