import { Command, CommanderError } from 'commander';
import manifest from '../../package.json' with { type: 'json' };
import { describeError, GatewrightError } from '../core/errors.js';
import { EXITS } from '../core/exits.js';
import type { Tool } from '../core/tool.js';
import type { Call } from '../workspace/call.js';
import { addHookCommand, printHookError } from './hook-command.js';
import { addOperatorCommands } from './operator-commands.js';
import { addServeCommand } from './serve-command.js';
import { addCommand, type Terminal } from './terminal.js';
import { addToolCommand } from './tool-commands.js';

/** With `wanted`, the first word of a command line, only what that word can reach is set up. */
export function buildProgram(tools: readonly Tool<Call>[], terminal: Terminal, wanted?: string): Command {
  const program = new Command('gatewright')
    .description('A verdict on a change, from real result files: PROMOTE, HOLD or ROLLBACK.')
    .version(manifest.version)
    .exitOverride()
    .configureOutput({
      writeOut: (text) => terminal.stdout.write(text),
      writeErr: (text) => terminal.stderr.write(text),
      outputError: (text, write) =>
        write(text.replace(/^error/, 'arguments-invalid').replace(/postgres(ql)?:\/\/[^\s']+/g, 'postgres://…')),
    })
    .addHelpText(
      'after',
      '\nExits: 0 PROMOTE or ok, 2 refused or invalid, 3 HOLD or not verified, 4 ROLLBACK.\n\nExample:\n  gatewright evaluate --pack core:tests/passing --evidence reports/junit.xml',
    );
  const reached = tools.filter(({ cli }) => cli.command.split(' ')[0] === wanted);
  for (const tool of reached) addToolCommand(program, tool, terminal);
  if (reached.length > 0) return program;
  if (wanted !== 'serve') addHookCommand(program, terminal);
  if (wanted === 'hook') return program;
  addServeCommand(program, tools, terminal);
  if (wanted === 'serve') return program;
  for (const tool of tools) addToolCommand(program, tool, terminal);
  addOperatorCommands(program, terminal);
  // These two keep the flags and exits of the programs that they replace, so they parse their own arguments.
  addCommand(
    program,
    'qa-gate',
    "Check a worker's claim against the repository. A drop-in QA gate.",
    'gatewright qa-gate --help',
  );
  addCommand(
    program,
    'conformance',
    'Test any QA gate against the v1 conformance kit.',
    'gatewright conformance --gate ./qa-gate.sh',
  );
  return program;
}

export async function runCli(
  tools: readonly Tool<Call>[],
  argv: readonly string[],
  streams: Omit<Terminal, 'exitCode'>,
): Promise<number> {
  const terminal: Terminal = Object.assign(Object.create(streams), { exitCode: EXITS.ok });
  try {
    if (argv[0] === 'qa-gate') return await (await import('./qa-gate.js')).runQaGateCli(argv.slice(1), terminal, true);
    if (argv[0] === 'conformance')
      return await (await import('./conformance.js')).runConformanceCli(argv.slice(1), terminal);
    await buildProgram(tools, terminal, argv[0]).parseAsync(argv, { from: 'user' });
    return terminal.exitCode;
  } catch (error) {
    if (error instanceof CommanderError && error.exitCode !== 0 && argv[0] === 'hook') {
      printHookError(terminal, argv, error.message);
      return EXITS.ok;
    }
    if (error instanceof CommanderError) return error.exitCode === 0 ? EXITS.ok : EXITS.refused;
    if (!(error instanceof GatewrightError) && process.env.GATEWRIGHT_DEBUG) console.error(error);
    terminal.stderr.write(`${describeError(error)}\n`);
    return EXITS.refused;
  }
}
