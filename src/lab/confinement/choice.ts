import { join } from 'node:path';
import { readBounded, statOf, writeAtomically } from '../../host/files.js';
import type { UnconfinedChoice } from '../../policy/grants.js';
import { UNCONFINED_CHOICES } from '../../policy/grants.js';
import type { Session } from '../../workspace/session.js';

// What the operator chose, once, for a machine that cannot confine trials. The server, the hook and the CLI all find it.

const fileOf = ({ localState }: Session) => join(localState, 'unconfined');

export function unconfinedChoice(session: Session): UnconfinedChoice | undefined {
  const kept = statOf(fileOf(session)) && readBounded(fileOf(session), 'of that choice', 1024).toString().trim();
  return session.settings.unconfined ?? UNCONFINED_CHOICES.find((choice) => choice === kept);
}

export const keepUnconfinedChoice = (session: Session, choice: UnconfinedChoice): void =>
  writeAtomically(fileOf(session), `${choice}\n`);
