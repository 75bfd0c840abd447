import { type Command, Option } from 'commander';
import { byFlag } from '../core/exits.js';
import type { SharedFlags, Terminal } from './terminal.js';
import { addCommand, printResult, withCall, withSharedFlags } from './terminal.js';

export function addStoreCommands(program: Command, terminal: Terminal): void {
  const store = addCommand(
    program,
    'store',
    "Check, repair or prune this workspace's store.",
    'gatewright store check',
  );

  withSharedFlags(
    addCommand(
      store,
      'check',
      'Read every entry, and name those that are damaged or missing.',
      'gatewright store check --repair',
    ).option('--repair', 'set damaged entries aside; deletes nothing and lowers no count'),
  ).action(async (flags: SharedFlags & { repair?: boolean }) => {
    const { checkStore } = await import('../workflows/maintain/check-store.js');
    printResult(
      terminal,
      await withCall(terminal, flags, (call) => checkStore(flags.repair === true, call)),
      flags.json,
      byFlag('ok'),
    );
  });

  withSharedFlags(
    addCommand(
      store,
      'prune',
      'Remove old records that no release, package, approval or count needs.',
      'gatewright store prune --older-than 30',
    )
      .option(
        '--older-than <days>',
        'the age from which a record may go',
        (text) => Number(text.replace(/d$/, '') || Number.NaN),
        90,
      )
      .option('--dry-run', 'only say what would go'),
  ).action(async (flags: SharedFlags & { olderThan: number; dryRun?: boolean }) => {
    const { pruneStore } = await import('../workflows/maintain/prune-store.js');
    const options = { days: flags.olderThan, dryRun: flags.dryRun === true };
    printResult(
      terminal,
      await withCall(terminal, flags, (call) => pruneStore(options, call)),
      flags.json,
      byFlag('ok'),
    );
  });

  withSharedFlags(
    addCommand(
      program,
      'copy-store',
      "Copy this workspace's store, whole, into another.",
      'GATEWRIGHT_COPY_TO=postgres://db/gatewright gatewright copy-store',
    ).addOption(new Option('--to <dir|url>', 'the destination').env('GATEWRIGHT_COPY_TO').makeOptionMandatory()),
  ).action(async (flags: SharedFlags & { to: string }) => {
    const { copyStore } = await import('../workflows/maintain/copy-store.js');
    printResult(
      terminal,
      await withCall(terminal, flags, (call) => copyStore(flags.to, call)),
      flags.json,
      byFlag('ok'),
    );
  });
}
