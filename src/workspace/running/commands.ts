import { stripVTControlCharacters } from 'node:util';
import { refuse } from '../../core/errors.js';
import { mapValues } from '../../core/json.js';
import { label, quote } from '../../core/text.js';
import { stampOf, statOf } from '../../host/files.js';
import { expand } from '../../host/find-files.js';
import { type WorkspaceFile, workspaceFolder } from '../../host/paths.js';
import { HOLDER_VARIABLE } from '../../host/processes/lock.js';
import { type ProcessResult, type ProcessSpec, runProcess } from '../../host/processes/process.js';
import { commandNamed } from '../../policy/policy.js';
import type { Call } from '../call.js';
import type { Workspace } from '../workspace.js';

export interface CommandRun extends ProcessResult {
  name: string;
  /** It exited with a code that the policy accepts. */
  ok: boolean;
  /** The declared outputs that this run wrote. */
  outputs: WorkspaceFile[];
  /** Declared outputs that it did not write. */
  unwritten: string[];
}

export interface RunOptions extends Partial<ProcessSpec> {
  /** Has the last word on the environment. */
  adapt?: ((env: NodeJS.ProcessEnv) => NodeJS.ProcessEnv) | undefined;
}

const DEFAULT_TIMEOUT_SECONDS = 600;

export function requireRunnable({ session, policy }: Workspace, names: readonly string[]): void {
  for (const name of names) commandNamed(policy, name);
  if (names.length > 0 && !session.settings.allowCommands) {
    refuse(
      'commands-disabled',
      `This needs the policy command ${quote(names[0] ?? '')}, but the server was not started with --allow-commands.`,
    );
  }
}

/** Runs a command of the policy. Nothing is deleted beforehand; an output counts only if the run rewrote it. */
export async function runCommand(
  workspace: Workspace,
  name: string,
  call: Pick<Call, 'signal' | 'progress' | 'lockHolder'>,
  { adapt = (given) => given, ...extra }: RunOptions = {},
): Promise<CommandRun> {
  requireRunnable(workspace, [name]);
  const { root, policy, session } = workspace;
  const {
    argv,
    cwd,
    env = {},
    outputs = [],
    timeoutSeconds = DEFAULT_TIMEOUT_SECONDS,
    okExitCodes = [0],
  } = commandNamed(policy, name);
  const before = new Map(
    outputs.flatMap((pattern) => expand(workspace, pattern)).map(({ path, stats }) => [path, stats]),
  );
  call.progress(`Running ${name}`);
  const result = await runProcess({
    argv: argv.map(String),
    cwd: cwd ? workspaceFolder(root, cwd) : root,
    timeoutMs: timeoutSeconds * 1000,
    signal: call.signal,
    watched: true,
    ...extra,
    env: adapt({
      ...session.commandEnvironment(),
      ...mapValues(env, String),
      ...extra.env,
      [HOLDER_VARIABLE]: call.lockHolder,
    }),
  });
  const isRewritten = ({ path, stats }: WorkspaceFile) => {
    const old = before.get(path);
    return !old || old.ino !== stats.ino || (old.ctimeMs !== stats.ctimeMs && old.mtimeMs !== stats.mtimeMs);
  };
  const written = outputs.map((pattern) => expand(workspace, pattern).filter(isRewritten));
  return {
    ...result,
    name,
    ok: okExitCodes.includes(result.exitCode ?? Number.NaN),
    outputs: written.flat(),
    unwritten: outputs.filter((_, at) => written[at]?.length === 0),
  };
}

/** The outputs of a run that have changed since it ended, as when a later command writes the same file. */
export function overwrittenOutputs({ outputs }: CommandRun): WorkspaceFile[] {
  return outputs.filter(({ absolute, stats }) => {
    const now = statOf(absolute);
    return !now || stampOf(now) !== stampOf(stats);
  });
}

/** The end of a command's output, for a person or an agent to see why it failed. */
export function endOfOutput({ stdout, stderr }: ProcessResult, root: string): string {
  const ends = [stdout, stderr]
    .map((bytes) => stripVTControlCharacters(bytes.toString()).replaceAll(`${root}/`, '').trim().slice(-450))
    .filter(Boolean);
  // A stack trace names files elsewhere on the machine; their last part is enough.
  return ends.length > 0
    ? `Its output ends: ${label(ends.join(' … ').replace(/(?<![\w.:/])\/(?:[\w.@+-]+\/)+/g, '…/'), 1000)}`
    : 'It printed nothing.';
}
