import { randomUUID } from 'node:crypto';
import { readlinkSync, rmSync, utimesSync } from 'node:fs';
import { hostname, tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import * as z from 'zod';
import { decodeJson } from '../../core/decode.js';
import { attempt, refuse } from '../../core/errors.js';
import { digestOfBytes, hexOf } from '../../integrity/digest.js';
import { ifPresent, isWritable, namesIn, readBounded, statOf, writeAtomically } from '../files.js';
import { endDescendants, processExists, statusOf } from './descendants.js';

// Each process that wants the lock lays a ticket of its own in one folder, and holds the lock if it then finds no
// other. Since no two tickets share a name, anyone may remove that of a process which has died.

/** Commands inherit the name of their holder's ticket, by which they are found if the holder dies. */
export const HOLDER_VARIABLE = 'GATEWRIGHT_HOLDER';

const HEARTBEAT_MS = 5_000;
const SILENCE_MS = 60_000;

const ticketSchema = z.object({ pid: z.int(), machine: z.string(), startedAt: z.number().optional() });
type Ticket = z.infer<typeof ticketSchema>;

/** Process ids mean nothing across hosts or containers. */
export const machine = () => `${hostname()} ${ifPresent(() => readlinkSync('/proc/self/ns/pid')) ?? ''}`;

function ticketIn(path: string): Ticket | undefined {
  const parsed = attempt(() => decodeJson(readBounded(path, 'for the lock', 1024), 'The lock'));
  return ticketSchema.safeParse(parsed).data;
}

function isHeld(path: string, ticket: Ticket | undefined): boolean {
  if (!ticket) return false;
  const here = ticket.machine === machine();
  if (here && ticket.startedAt !== undefined) {
    const status = statusOf(ticket.pid);
    return status?.alive === true && status.startedAt === ticket.startedAt;
  }
  return (!here || processExists(ticket.pid)) && Date.now() - (statOf(path)?.mtimeMs ?? 0) < SILENCE_MS;
}

/** Whether another process holds or wants the lock. What a dead one left running is ended. */
async function isContended(folder: string, own: string): Promise<boolean> {
  let contended = false;
  for (const name of namesIn(folder).filter((other) => other !== own && !other.endsWith('.tmp'))) {
    const path = join(folder, name);
    const ticket = ticketIn(path);
    if (isHeld(path, ticket)) {
      contended = true;
      continue;
    }
    if (ticket?.machine === machine() && ticket.startedAt !== undefined)
      await endDescendants(undefined, ticket.startedAt, `${HOLDER_VARIABLE}=${name}`);
    rmSync(path, { force: true });
  }
  return contended;
}

/** Does work while no other process does under the same folder. The work gets the value for `HOLDER_VARIABLE`. */
export async function withLock<T>(
  folder: string,
  wait: { signal: AbortSignal; onWait(): void },
  work: (holder: string) => Promise<T>,
): Promise<T> {
  const ticket: Ticket = { pid: process.pid, machine: machine(), startedAt: statusOf(process.pid)?.startedAt };
  for (;;) {
    if (wait.signal.aborted) refuse('cancelled', 'The call was cancelled.');
    // A new name each time: one that another process has seen and found gone must not come back.
    const name = randomUUID();
    const path = join(folder, name);
    writeAtomically(path, JSON.stringify(ticket));
    const heartbeat = setInterval(() => ifPresent(() => utimesSync(path, new Date(), new Date())), HEARTBEAT_MS);
    try {
      if (!(await isContended(folder, name))) return await work(name);
    } finally {
      clearInterval(heartbeat);
      rmSync(path, { force: true });
    }
    wait.onWait();
    await sleep(50 + Math.random() * 150);
  }
}

/** The lock lies with git's own files, where every process on the work tree finds it whatever its flags and environment. */
export function lockFolder(root: string, gitFolder: string | undefined): string {
  return gitFolder && isWritable(gitFolder)
    ? join(gitFolder, 'gatewright-lock')
    : join(tmpdir(), `gatewright-lock-${hexOf(digestOfBytes(root)).slice(0, 24)}`);
}
