import { constants } from 'node:os';

/** Ends the process with a command's exit code. Going through `process.exit` also ends any child that still runs. */
export async function exitWith(command: () => Promise<number>): Promise<void> {
  for (const signal of ['SIGHUP', 'SIGINT', 'SIGTERM'] as const) {
    process.on(signal, () => {
      // A command that listens too has something to clean up, and ends by itself.
      if (process.listenerCount(signal) === 1) process.exit(128 + constants.signals[signal]);
    });
  }
  // A reader that has seen enough, such as `head`, closes the pipe.
  process.stdout.on('error', () => undefined);
  const code = await command();
  await Promise.all(
    [process.stdout, process.stderr].map((stream) => new Promise((flushed) => stream.write('', flushed))),
  );
  process.exit(code);
}
