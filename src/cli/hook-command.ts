import { text } from 'node:stream/consumers';
import { type Command, Option } from 'commander';
import { parseJsonText } from '../core/decode.js';
import { describeError, GatewrightError, refuse } from '../core/errors.js';
import { isObject } from '../core/json.js';
import { sortBy } from '../core/order.js';
import { label } from '../core/text.js';
import { realPath } from '../host/files.js';
import { within } from '../host/paths.js';
import type { HookClient, HookOutcome } from '../workflows/hook/clients.js';
import { HOOK_CLIENTS, hookOutput, stopIn } from '../workflows/hook/clients.js';
import type { Session } from '../workspace/session.js';
import type { SharedFlags, Terminal } from './terminal.js';
import { addCommand, settingsFrom, withSharedFlags } from './terminal.js';

type HookFlags = SharedFlags & { client: HookClient; event: 'stop' | 'prompt'; timeout: number };

/** The agent's own worktree if it is one of `--root`, and without that flag the repository around its folder. */
async function sessionFor(folder: string, flags: HookFlags): Promise<Session> {
  const { Session } = await import('../workspace/session.js');
  const settings = { ...settingsFrom(flags), allowCommands: true, oneCall: true };
  if (flags.root === undefined) return Session.open({ ...settings, root: folder });
  const session = await Session.open(settings);
  const around = (await session.worktreeRoots()).filter((root) => within(root, realPath(folder)) !== undefined);
  return session.on(sortBy(around, (root) => root).at(-1) ?? session.root);
}

async function outcomeFor(input: unknown, flags: HookFlags): Promise<HookOutcome> {
  const { judgeStop, notePrompt } = await import('../workflows/hook/judge-stop.js');
  const stop = stopIn(input, flags.client);
  const answer = flags.event === 'prompt' ? notePrompt : judgeStop;
  const signal = AbortSignal.timeout(flags.timeout * 1000);
  const told: string[] = [];
  for (const folder of stop.folders.length > 0 ? stop.folders : ['.']) {
    const session = await sessionFor(folder, flags);
    const outcome = await answer(stop, { session, signal, progress: () => undefined })
      .catch(
        (error: unknown): HookOutcome =>
          signal.aborted
            ? { tell: `Gatewright gave no verdict within ${flags.timeout} seconds. Run \`gatewright evaluate\`.` }
            : noVerdict(error),
      )
      .finally(() => session.close());
    if ('block' in outcome) return outcome;
    if (outcome.tell) told.push(outcome.tell);
  }
  return { tell: told.join('\n') || undefined };
}

const noVerdict = (error: unknown): HookOutcome => ({
  tell: `Gatewright gave no verdict. ${label(describeError(error), 1_000)}`,
});

function print(terminal: Terminal, input: unknown, client: HookClient, outcome: HookOutcome): void {
  // Not every client has a field for the person, but each keeps this stream in its log of hooks.
  if ('tell' in outcome && outcome.tell) terminal.stderr.write(`${outcome.tell}\n`);
  terminal.stdout.write(`${JSON.stringify(hookOutput(input, client, outcome))}\n`);
}

/** A client reads any other exit in its own way, and some as a block, so even a wrong flag must end in 0. */
export function printHookError(terminal: Terminal, argv: readonly string[], message: string): void {
  print(
    terminal,
    {},
    HOOK_CLIENTS.find((client) => argv.includes(client)) ?? 'claude',
    noVerdict(new GatewrightError('arguments-invalid', message)),
  );
}

export function addHookCommand(program: Command, terminal: Terminal): void {
  withSharedFlags(
    addCommand(
      program,
      'hook',
      "Judge the work when an agent stops. Reads the client's JSON, prints one object and exits 0.",
      'gatewright hook --client claude',
    )
      .addOption(new Option('--client <name>', 'the client that runs the hook').choices(HOOK_CLIENTS).default('claude'))
      .addOption(
        new Option('--event <name>', 'at a prompt it only notes the source')
          .choices(['stop', 'prompt'])
          .default('stop'),
      )
      .option(
        '--timeout <seconds>',
        "give up after this long, which must be before the client's own limit",
        Number,
        570,
      ),
  ).action(async (flags: HookFlags) => {
    let input: unknown = {};
    const outcome = await (async () => {
      input = parseJsonText(
        (terminal.stdin.isTTY ? '' : await text(terminal.stdin)).trim() || '{}',
        "The hook's input",
      );
      if (!isObject(input)) refuse('arguments-invalid', "The hook's input is not a JSON object.");
      return outcomeFor(input, flags);
    })().catch(noVerdict);
    // What goes wrong at a prompt is told when the agent stops.
    if (flags.event === 'prompt') terminal.stdout.write(flags.client === 'cursor' ? '{"continue":true}\n' : '{}\n');
    else print(terminal, input, flags.client, outcome);
  });
}
