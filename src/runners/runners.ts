import { refuse } from '../core/errors.js';
import { quote, quoteSome } from '../core/text.js';
import type { Command } from '../policy/policy.js';
import { ava } from './ava.js';
import { bunTest } from './bun-test.js';
import { cargoTest } from './cargo-test.js';
import { ctest } from './ctest.js';
import { django } from './django.js';
import { dotnetTest } from './dotnet-test.js';
import { goTest } from './go-test.js';
import { gradleTest } from './gradle-test.js';
import { jest } from './jest.js';
import { minitest } from './minitest.js';
import { mocha } from './mocha.js';
import { nodeTap } from './node-tap.js';
import { nodeTest } from './node-test.js';
import { phpunit } from './phpunit.js';
import { pytest } from './pytest.js';
import { rspec } from './rspec.js';
import type { Runner } from './runner.js';
import { surefire } from './surefire.js';
import { tape } from './tape.js';
import { unittest } from './unittest.js';
import { vitest } from './vitest.js';

export const RUNNERS: readonly Runner[] = [
  vitest,
  jest,
  mocha,
  nodeTest,
  ava,
  tape,
  nodeTap,
  bunTest,
  pytest,
  django,
  unittest,
  goTest,
  surefire,
  gradleTest,
  cargoTest,
  dotnetTest,
  rspec,
  minitest,
  phpunit,
  ctest,
];

/** The runner that a command names, or else the one that its words show. */
export function runnerOf({ runner, argv }: Pick<Command, 'runner' | 'argv'>): Runner | undefined {
  if (runner === undefined) return RUNNERS.find(({ find }) => find(argv.map(String)) >= 0);
  const names = RUNNERS.map(({ name }) => name);
  return (
    RUNNERS.find(({ name }) => name === runner) ??
    refuse('policy-invalid', `A command has the runner ${quote(runner)}. The runners are ${quoteSome(names, 30)}.`)
  );
}

/** What to add to a command so that it stops at its first failure, or runs its files in turn, where that is known. */
export function addedArgsOf(command: Command, { bail, inTurn }: { bail?: boolean; inTurn?: boolean }): string[] {
  const { argv, bailArgs } = command;
  if (bail && bailArgs) return bailArgs.map(String);
  const runner = runnerOf(command);
  const known = [...((bail && runner?.bailArgs) || []), ...((inTurn && runner?.inTurnArgs) || [])];
  // npm would take them for its own.
  return known.length > 0 && argv[0] === 'npm' && !argv.includes('--') ? ['--', ...known] : known;
}
