import { readdirSync, readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { codeOf } from '../../core/errors.js';
export function signalProcess(pid: number, signal: NodeJS.Signals): boolean {
  try {
    return process.kill(pid, signal);
  } catch (error) {
    if (codeOf(error) === 'ESRCH' || codeOf(error) === 'EPERM') return false;
    throw error;
  }
}

/** Fields 3, 6 and 22 of proc_pid_stat(5), which follow a name that may hold anything. */
export function statusOf(pid: number): { alive: boolean; session: number; startedAt: number } | undefined {
  const line = procFile(pid, 'stat');
  const fields = line?.slice(line.lastIndexOf(')') + 2).split(' ');
  return fields && { alive: fields[0] !== 'Z', session: Number(fields[3]), startedAt: Number(fields[19]) };
}

/** Undefined for a process that has gone, or is not ours to read. */
function procFile(pid: number, name: string): string | undefined {
  try {
    return readFileSync(`/proc/${pid}/${name}`, 'latin1');
  } catch {
    return undefined;
  }
}

const SWEEPS = 8;

const SWEEP_PAUSE_MS = 10;

/** Ends what a command started, known by its session or by a `NAME=value` that it inherited. True if there was any. Linux only. */
export async function endDescendants(leader: number | undefined, startedAt: number, marker: string): Promise<boolean> {
  let found = false;
  for (let round = 0; round < SWEEPS; round++) {
    let settled = true;
    for (const pid of readdirSync('/proc').map(Number).filter(Number.isInteger)) {
      const status = statusOf(pid);
      if (status && (!status.alive || status.startedAt < startedAt)) continue;
      const environment = procFile(pid, 'environ');
      const ours = (leader !== undefined && status?.session === leader) || environment?.includes(marker);
      if (ours) found = signalProcess(pid, 'SIGKILL') || found;
      // One that was just ended, or has just gone, may have forked; one in the middle of exec shows no environment.
      if (ours || !status || environment === '') settled = false;
    }
    if (settled) break;
    await sleep(SWEEP_PAUSE_MS);
  }
  return found;
}

/** Signal 0 only asks. Another user's process exists too, though it may not be signalled. */
export function processExists(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return codeOf(error) === 'EPERM';
  }
}
