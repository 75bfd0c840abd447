import { closeSync, mkdirSync, openSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { codeOf, refuse } from '../../core/errors.js';
import { mapValues } from '../../core/json.js';
import { quote } from '../../core/text.js';
import { NO_SECRETS, type Redactor } from '../../evidence/secrets.js';
import { stampOf, statOf } from '../../host/files.js';
import { expand } from '../../host/find-files.js';
import { confine, type WorkspaceFile, workspaceFolder } from '../../host/paths.js';
import { HOLDER_VARIABLE } from '../../host/processes/lock.js';
import { type ProcessResult, type ProcessSpec, runProcess } from '../../host/processes/process.js';
import { commandNamed, outputsOf } from '../../policy/policy.js';
import { runnerOf } from '../../runners/runners.js';
import type { Call } from '../call.js';
import type { Workspace } from '../workspace.js';
import { redactorFor } from './secrets.js';

export interface CommandRun extends ProcessResult {
  name: string;
  /** It exited with a code that the policy accepts. */
  ok: boolean;
  /** The declared outputs that this run wrote. */
  outputs: WorkspaceFile[];
  /** The policy names no output of it, so its exit is all that it gives. */
  isSilent: boolean;
  /** Declared outputs that it did not write. */
  unwritten: string[];
  /** Files that an output's glob matches, and that are as an earlier run left them. */
  leftOver: string[];
  startedAt: number;
  /** For whatever is read of what it printed or wrote. */
  redactor: Redactor;
}

export interface RunOptions extends Partial<ProcessSpec> {
  /** For a run in a scratch tree, which has no `.env` of its own. */
  redactor?: Redactor;
  adaptArgv?: ((argv: string[]) => string[]) | undefined;
  /** Has the last word on the environment. */
  adapt?: ((env: NodeJS.ProcessEnv) => NodeJS.ProcessEnv) | undefined;
}

const DEFAULT_TIMEOUT_SECONDS = 600;

export function requireRunnable({ session, policy }: Workspace, names: readonly string[]): void {
  for (const name of names) runnerOf(commandNamed(policy, name));
  if (names.length > 0 && !session.settings.allowCommands) {
    refuse(
      'commands-disabled',
      `This needs the policy command ${quote(names[0] ?? '')}, but the server was not started with --allow-commands.`,
    );
  }
}

/** Keeps what a command prints in the file that the policy names for it. Closing it refuses if any of that was lost. */
function stdoutFile(root: string, path: string): { write(chunk: Buffer): void; close(): void } {
  const absolute = join(root, confine(root, path));
  let failure: string | undefined;
  function unlessFailed<T>(step: () => T): T | undefined {
    try {
      return failure ? undefined : step();
    } catch (error) {
      failure = codeOf(error) ?? 'unknown';
      return undefined;
    }
  }
  const refuseLost = () =>
    refuse(
      'write-failed',
      `A command's output could not be written to ${quote(path)} (${failure}). Check that the disk has room.`,
    );
  const descriptor =
    unlessFailed(() => {
      mkdirSync(dirname(absolute), { recursive: true });
      rmSync(absolute, { force: true });
      return openSync(absolute, 'wx');
    }) ?? refuseLost();
  return {
    write: (chunk) => unlessFailed(() => writeFileSync(descriptor, chunk)),
    close() {
      closeSync(descriptor);
      if (!failure) return;
      rmSync(absolute, { force: true });
      refuseLost();
    },
  };
}

/** A change may move a package. That is no reason to refuse a verdict on the rest. */
function withoutFolder(name: string, cwd = ''): CommandRun {
  const why = `Its folder ${quote(cwd)} is gone. If it was moved or removed on purpose, a person updates the command in the policy.`;
  return {
    name,
    ending: 'not-started',
    exitCode: null,
    stdout: Buffer.alloc(0),
    stderr: Buffer.from(why),
    truncated: false,
    leftBehind: false,
    startedAt: Date.now(),
    redactor: NO_SECRETS,
    ok: false,
    isSilent: false,
    outputs: [],
    unwritten: [],
    leftOver: [],
  };
}

/** Runs a command of the policy. An output counts only if the run rewrote it. */
export async function runCommand(
  workspace: Workspace,
  name: string,
  call: Pick<Call, 'signal' | 'progress' | 'lockHolder'>,
  {
    adapt = (given) => given,
    adaptArgv = (given) => given,
    redactor = redactorFor(workspace),
    ...extra
  }: RunOptions = {},
): Promise<CommandRun> {
  requireRunnable(workspace, [name]);
  const { root, policy, session } = workspace;
  const command = commandNamed(policy, name);
  const { argv, cwd, env = {}, timeoutSeconds = DEFAULT_TIMEOUT_SECONDS, okExitCodes = [0] } = command;
  const outputs = outputsOf(command);
  const before = new Map(
    outputs.flatMap((pattern) => expand(workspace, pattern)).map(({ path, stats }) => [path, stats]),
  );
  const folder = cwd ? workspaceFolder(root, cwd) : root;
  if (!folder) return withoutFolder(name, cwd);
  const stdout = command.stdout === undefined ? undefined : stdoutFile(root, command.stdout);
  const startedAt = Date.now();
  call.progress(`Running ${name}`);
  const result = await runProcess({
    argv: adaptArgv(argv.map(String)),
    cwd: folder,
    timeoutMs: timeoutSeconds * 1000,
    signal: call.signal,
    watched: true,
    onOutput: (chunk, stream) => (stream === 'stdout' || runnerOf(command)?.reportsOnStderr) && stdout?.write(chunk),
    ...extra,
    env: adapt({
      ...session.commandEnvironment(),
      ...mapValues(env, String),
      ...extra.env,
      [HOLDER_VARIABLE]: call.lockHolder,
    }),
  }).finally(stdout?.close);
  const isRewritten = ({ path, stats }: WorkspaceFile) => {
    const old = before.get(path);
    return !old || old.ino !== stats.ino || (old.ctimeMs !== stats.ctimeMs && old.mtimeMs !== stats.mtimeMs);
  };
  const found = outputs.map((pattern) => expand(workspace, pattern));
  return {
    ...result,
    name,
    startedAt,
    redactor,
    ok: okExitCodes.includes(result.exitCode ?? Number.NaN),
    isSilent: outputs.length === 0,
    outputs: found.flat().filter(isRewritten),
    unwritten: outputs.filter((_, at) => !found[at]?.some(isRewritten)),
    leftOver: found
      .filter((files) => files.some(isRewritten))
      .flat()
      .filter((file) => !isRewritten(file))
      .map(({ path }) => path),
  };
}

/** Runs the `prepare` commands and then, unless one of them failed, the others. */
export async function runPrepared(
  { prepare, commands }: { prepare: readonly string[]; commands: readonly string[] },
  run: (name: string) => Promise<CommandRun>,
): Promise<CommandRun[]> {
  const runs: CommandRun[] = [];
  for (const name of [...prepare, ...commands]) {
    const finished = await run(name);
    runs.push(finished);
    if (!finished.ok && prepare.includes(name)) break;
  }
  return runs;
}

/** The outputs of a run that have changed since it ended, as when a later command writes the same file. */
export function overwrittenOutputs({ outputs }: CommandRun): WorkspaceFile[] {
  return outputs.filter(({ absolute, stats }) => {
    const now = statOf(absolute);
    return !now || stampOf(now) !== stampOf(stats);
  });
}
