import { createInterface } from 'node:readline/promises';
import { Writable } from 'node:stream';
import { refuse } from '../core/errors.js';
import type { LocalKey } from '../host/keys.js';
import { hasPassphrase, keyFromFile } from '../host/keys.js';
import { reviewerKeyFile } from '../host/state-folder.js';
import { trustEntry } from '../integrity/envelope.js';
import type { TrustedKey } from '../integrity/trust-root.js';
import type { Terminal } from './terminal.js';
import { agrees, isInteractive } from './terminal.js';

// An agent can read any file of the person that it works for, so their key is theirs only behind a passphrase.

const SHORTEST_PASSPHRASE = 12;

async function askUnseen({ stdin, stderr }: Terminal, question: string): Promise<string> {
  const nowhere = new Writable({ write: (_chunk, _encoding, done) => done() });
  const prompt = createInterface({ input: stdin, output: nowhere, terminal: true });
  const closed = new Promise<string>((resolve) => prompt.once('close', () => resolve('')));
  stderr.write(question);
  const answer = await Promise.race([prompt.question('').catch(() => ''), closed]);
  prompt.close();
  stderr.write('\n');
  return answer;
}

export async function unlock(terminal: Terminal, file: string): Promise<LocalKey> {
  if (!isInteractive(terminal))
    refuse('terminal-needed', 'This key has a passphrase, which a person types in a terminal.');
  return keyFromFile(file, await askUnseen(terminal, `Passphrase of ${file}: `));
}

/** The policy's entry for the person's own key, which is made if they have none. Undefined if they want none. */
export async function offerKey(terminal: Terminal): Promise<TrustedKey | undefined> {
  const file = reviewerKeyFile();
  const offer =
    'Nobody can review their own pull request. Approve holds in CI with a key of yours, behind a passphrase?';
  if (!(await agrees(terminal, offer))) return undefined;
  if (hasPassphrase(file)) return trustEntry(await unlock(terminal, file), ['approval']);
  for (;;) {
    const passphrase = await askUnseen(terminal, 'A passphrase that your agent must never see: ');
    if (passphrase === '') return undefined;
    if (passphrase.length < SHORTEST_PASSPHRASE) terminal.stderr.write(`It needs ${SHORTEST_PASSPHRASE} characters.\n`);
    else if (passphrase !== (await askUnseen(terminal, 'Once more: '))) terminal.stderr.write('They differ.\n');
    else return trustEntry(keyFromFile(file, passphrase), ['approval']);
  }
}
