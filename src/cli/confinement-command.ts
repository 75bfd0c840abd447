import { type Command, Option } from 'commander';
import { refuse } from '../core/errors.js';
import { alwaysOk } from '../core/exits.js';
import type { UnconfinedChoice } from '../policy/grants.js';
import { UNCONFINED_CHOICES } from '../policy/grants.js';
import type { SharedFlags, Terminal } from './terminal.js';
import { addCommand, agrees, isInteractive, printResult, withCall, withSharedFlags } from './terminal.js';

const QUESTIONS = {
  run: 'Faulty code will run with all your rights, and may delete or overwrite your files. Is this machine disposable?',
  skip: 'Changes will then promote here with no fail-before and no probes. Leave those out?',
};

export function addConfinementCommand(program: Command, terminal: Terminal): void {
  withSharedFlags(
    addCommand(
      program,
      'confinement',
      'Say how this machine confines trials, or choose what happens where it cannot.',
      'gatewright confinement --unconfined skip',
    ).addOption(
      new Option('--unconfined <choice>', 'run the trials that could do harm, or leave them out').choices(
        UNCONFINED_CHOICES,
      ),
    ),
  ).action(async ({ unconfined, ...flags }: SharedFlags & { unconfined?: UnconfinedChoice }) => {
    const { keepUnconfinedChoice, unconfinedChoice } = await import('../lab/confinement/choice.js');
    const { strongestConfinement } = await import('../lab/confinement/levels.js');
    if (unconfined && !isInteractive(terminal))
      refuse('terminal-needed', 'A person must choose this in a terminal. A CI job sets GATEWRIGHT_UNCONFINED.');
    const isChosen = unconfined && (await agrees(terminal, QUESTIONS[unconfined]));
    const result = await withCall(terminal, flags, async ({ session }) => {
      if (isChosen) keepUnconfinedChoice(session, unconfined);
      const confinement = await strongestConfinement(session.settings.confinement);
      return { confinement: confinement?.level ?? 'none', unconfined: unconfinedChoice(session) };
    });
    printResult(terminal, result, flags.json, alwaysOk);
  });
}
