import { once } from 'node:events';
import { serveStdio } from '@modelcontextprotocol/server/stdio';
import { createServer, type Serving } from './server.js';

/** Serves until the client closes our input. */
export async function serveOverStdio(serving: Serving): Promise<void> {
  const handle = serveStdio(({ era }) => createServer(serving, era));
  await Promise.race([once(process.stdin, 'end'), once(process.stdin, 'close')]);
  await handle.close();
}
