import { expect, test } from 'vitest';
import { runProcess } from '../../src/host/processes/process.js';
import { isRunning, lacks } from '../support/processes.js';

const run = (script) =>
  runProcess({ argv: ['bash', '-c', script], cwd: '.', env: process.env, timeoutMs: 60_000, findEscapees: true });

test
  .skipIf(process.platform !== 'linux' || lacks('setsid'))
  .each(['sleep 30', 'env -i sleep 30', 'setsid env env env sleep 30'])(
  '`%s` left in the background is found and ended',
  async (command) => {
    for (let round = 0; round < 5; round++) {
      const { leftBehind, stdout } = await run(`${command} >/dev/null 2>&1 & echo $!`);
      expect(leftBehind).toBe(true);
      await expect.poll(() => isRunning(Number(stdout)), { timeout: 120_000 }).toBe(false);
    }
  },
);

test('a command that waits for its children leaves nothing behind', async () => {
  expect(await run('true & wait; exit 3')).toMatchObject({ ending: 'exit', exitCode: 3, leftBehind: false });
});
