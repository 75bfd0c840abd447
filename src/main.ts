import * as z from 'zod';
import { TOOLS } from '../tools/index.js';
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
void exitWith(() => runCli(TOOLS, process.argv.slice(2), streams));
