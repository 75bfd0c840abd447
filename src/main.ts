import { TOOLS } from '../tools/index.js';
import { exitWith } from './cli/exit.js';
import { runCli } from './cli/program.js';

const { stdin, stdout, stderr } = process;
await exitWith(() => runCli(TOOLS, process.argv.slice(2), { stdin, stdout, stderr }));
