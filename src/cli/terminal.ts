import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import type { Command } from 'commander';
import { refuse } from '../core/errors.js';
import type { ExitRule } from '../core/exits.js';
import type { JsonObject } from '../core/json.js';
import { label } from '../core/text.js';
import { CONFINEMENT_LEVELS, UNCONFINED_CHOICES } from '../policy/grants.js';
import { renderText } from '../render/text.js';
import type { Call } from '../workspace/call.js';
import type { Settings } from '../workspace/settings.js';

/** The streams of one run of the CLI, and its exit code so far. */
export interface Terminal {
  stdin: NodeJS.ReadableStream & { isTTY?: boolean };
  stdout: { write(text: string): unknown; isTTY?: boolean };
  stderr: NodeJS.WritableStream & { isTTY?: boolean };
  exitCode: number;
}

export interface SharedFlags {
  root?: string;
  state?: string;
  policy?: string;
  trustedRef?: string;
  key?: string;
  packDir?: string[];
  hiddenTests?: string;
  changeId?: string;
  allowCommands?: boolean;
  allowBundleProviders?: boolean;
  json?: boolean;
}

export const collect = (value: string, earlier: string[] = []): string[] => [...earlier, value];

export function addCommand(parent: Command, words: string, summary: string, example: string): Command {
  return parent.command(words).description(summary).addHelpText('after', `\nExample:\n  ${example}`);
}

export function withSharedFlags(command: Command): Command {
  return command
    .optionsGroup('Workspace options:')
    .option('--root <dir>', 'the workspace (default: the current folder)')
    .option('--state <dir|url>', 'the store: a folder outside the workspace, or postgres://… (or GATEWRIGHT_STATE)')
    .option('--policy <file>', 'use this policy, read once, in place of the committed one')
    .option('--trusted-ref <ref>', "the commit that the policy comes from (default: the remote's default branch)")
    .option('--key <file>', 'the signing key, outside the workspace (or its PEM text in GATEWRIGHT_KEY)')
    .option('--pack-dir <path>', 'more project packs: a file, a folder or a bundle; repeatable', collect)
    .option('--hidden-tests <dir>', 'more tests, outside the workspace, of which the agent learns counts only')
    .option('--change-id <id>', 'count attempts by this id, in place of the base commit')
    .option('--allow-commands', 'let `serve` run policy commands; the other commands always may')
    .option('--allow-bundle-providers', 'run the bundle providers that the policy allowlists')
    .option('--json', 'print the result as JSON');
}

function choiceIn<Choice extends string>(variable: string, choices: readonly Choice[]): Choice | undefined {
  const given = process.env[variable]?.trim().toLowerCase();
  if (!given) return undefined;
  return (
    choices.find((one) => one === given) ??
    refuse('arguments-invalid', `${variable} must be one of ${choices.join(', ')}.`)
  );
}

export function settingsFrom({ packDir, json: _, ...flags }: SharedFlags): Settings {
  const { GATEWRIGHT_STATE, GATEWRIGHT_KEY } = process.env;
  const {
    root = process.cwd(),
    // A client leaves the placeholder of a variable that is not set as it is, or empty.
    state = GATEWRIGHT_STATE?.replace(/^\$\{?(env:)?GATEWRIGHT_STATE.*/, '') || undefined,
    policy,
    trustedRef,
    key,
    hiddenTests,
    changeId,
    allowCommands,
    allowBundleProviders,
  } = flags;
  return {
    root,
    // A client that is started in a subfolder gives its own folder.
    findRoot: flags.root === undefined || (flags.root === '.' && !policy && !existsSync('gatewright.yaml')),
    state,
    policy,
    trustedRef,
    key,
    keyPem: GATEWRIGHT_KEY || undefined,
    packDirs: packDir,
    hiddenTests: hiddenTests && resolve(hiddenTests),
    confinement: choiceIn('GATEWRIGHT_CONFINEMENT', CONFINEMENT_LEVELS),
    unconfined: choiceIn('GATEWRIGHT_UNCONFINED', UNCONFINED_CHOICES),
    changeId,
    allowCommands,
    allowBundleProviders,
  };
}

/** Opens a session for one command, and shows its progress once it has taken a moment. */
export async function withCall<T>(
  terminal: Terminal,
  flags: SharedFlags,
  work: (call: Call) => Promise<T>,
  showProgress = true,
): Promise<T> {
  const { Session } = await import('../workspace/session.js');
  const session = await Session.open({ ...settingsFrom(flags), allowCommands: true, oneCall: true });
  const started = Date.now();
  let message = 'Working';
  let shown = false;
  const show = () => {
    shown = true;
    terminal.stderr.write(
      `\r\x1b[K${message.replace(/^Trial/, `Trial ${trials}`)} (${Math.round((Date.now() - started) / 1000)} s)`,
    );
  };
  const timer = showProgress && terminal.stderr.isTTY ? setInterval(show, 500) : undefined;
  let trials = 0;
  const progress = (text: string) => {
    if (timer && /^Trial: [^.]*(\.\w+(:\d+)?)?$/.test(text)) trials++;
    message = label(text, 60);
  };
  try {
    return await work({ session, signal: new AbortController().signal, progress });
  } finally {
    clearInterval(timer);
    if (shown) terminal.stderr.write('\r\x1b[K');
    await session.close();
  }
}

export const isInteractive = ({ stdin, stderr }: Terminal): boolean => stdin.isTTY === true && stderr.isTTY === true;

/** Asks the person at the terminal. Anything but a yes is a no. */
export async function agrees({ stdin, stderr }: Terminal, question: string): Promise<boolean> {
  const { createInterface } = await import('node:readline/promises');
  const prompt = createInterface({ input: stdin, output: stderr });
  const closed = new Promise<string>((resolve) => prompt.once('close', () => resolve('')));
  const answer = await Promise.race([prompt.question(`${question} [y/N] `).catch(() => ''), closed]);
  prompt.close();
  return /^y(es)?$/i.test(answer.trim());
}

export function printResult(terminal: Terminal, result: JsonObject, json: boolean | undefined, exit: ExitRule): void {
  terminal.stdout.write(`${json ? JSON.stringify(result, null, 2) : renderText(result)}\n`);
  terminal.exitCode = exit(result);
}
