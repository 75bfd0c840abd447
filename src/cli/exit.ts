import { constants } from 'node:os';
import { codeOf, describeError, GatewrightError } from '../core/errors.js';
import { EXITS } from '../core/exits.js';

/** Ends the process with a command's exit code. Going through `process.exit` also ends any child that still runs. */
export async function exitWith(command: () => Promise<number>): Promise<void> {
  for (const signal of ['SIGHUP', 'SIGINT', 'SIGTERM'] as const) {
    process.on(signal, () => {
      // A command that listens too has something to clean up, and ends by itself.
      if (process.listenerCount(signal) === 1) process.exit(128 + constants.signals[signal]);
    });
  }
  let failure: unknown;
  process.stdout.on('error', (error) => {
    failure ??= error;
  });
  // With nowhere to report to, the exit code still tells.
  process.stderr.on('error', () => undefined);
  const code = await command();
  const flushed = (stream: NodeJS.WriteStream, text = '') =>
    new Promise((done) => stream.write(text, () => setImmediate(done)));
  await flushed(process.stdout);
  const lost = failure && new GatewrightError('output-failed', `The output could not be written (${codeOf(failure)}).`);
  await flushed(process.stderr, lost ? `${describeError(lost)}\n` : '');
  process.exit(lost && code === EXITS.ok ? EXITS.refused : code);
}
