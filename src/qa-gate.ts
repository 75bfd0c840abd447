import { exitWith } from './cli/exit.js';
import { runQaGateCli } from './cli/qa-gate.js';

await exitWith(() => runQaGateCli(process.argv.slice(2), process));
