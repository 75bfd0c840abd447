import { existsSync, readFileSync } from 'node:fs';

/** A process that has died but is not yet reaped counts as gone. */
export function isRunning(pid) {
  try {
    return existsSync('/proc/self') ? !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, 'latin1')) : process.kill(pid, 0);
  } catch {
    return false;
  }
}
