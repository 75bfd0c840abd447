import { Argument, type Command, Option } from 'commander';
import { INTENTS } from '../policy/intent.js';
import type { CiFlags } from './ci-job.js';
import type { Terminal } from './terminal.js';
import { addCommand, withSharedFlags } from './terminal.js';

export function addCiCommand(program: Command, terminal: Terminal): void {
  withSharedFlags(
    addCommand(
      program,
      'ci',
      "Judge a pull request in a CI job, under its target branch's policy, and report to the host.",
      'gatewright ci github',
    )
      .addArgument(new Argument('<host>').choices(['github', 'gitlab']))
      .option('--sign <file>', 'run nothing, and sign the evaluation that another job exported')
      .option('--shard <index/count>', 'judge nothing, and run one share of the probes')
      .option('--shares <dir>', 'the files that such jobs wrote')
      .option('--digests <text>', 'the digests that they gave; a share that has none of them is run again')
      .option('--rerun', 'on GitHub, after a review: start the red runs of the same commit again')
      .addOption(new Option('--intent <intent>', 'what the change is').choices(INTENTS)),
  ).action(async (host: 'github' | 'gitlab', flags: CiFlags) =>
    (await import('./ci-job.js')).runCiJob(host, flags, terminal),
  );
}
