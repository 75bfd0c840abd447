import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';

/** A process that has died but is not yet reaped counts as gone. */
export function isRunning(pid) {
  try {
    return existsSync('/proc/self') ? !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, 'latin1')) : process.kill(pid, 0);
  } catch {
    return false;
  }
}

/** Whether a test that needs a program should skip. In CI none does. */
export const lacks = (program, ...args) =>
  !process.env.GATEWRIGHT_REQUIRE_TEST_DATA &&
  spawnSync(program, args.length > 0 ? args : ['--version'], { stdio: 'ignore' }).status !== 0;
