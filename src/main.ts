import * as z from 'zod';
import { exitWith } from './cli/exit.js';
import { runCli } from './cli/program.js';

// zod compiles a parser for each object schema, which pays only in a process that lives long.
z.config({ jitless: process.argv[2] !== 'serve' });

/** Node sets a stream up when it is first asked for, and most commands never read their input. */
const streams = {
  get stdin() {
    return process.stdin;
  },
  stdout: process.stdout,
  stderr: process.stderr,
};
// The hook runs at every turn, and needs no tool.
const tools = async () => (process.argv[2] === 'hook' ? [] : (await import('../tools/index.js')).TOOLS);
void exitWith(async () => runCli(await tools(), process.argv.slice(2), streams));
