import { posix } from 'node:path';
import { refuse } from '../../core/errors.js';
import { LIMITS } from '../../core/limits.js';
import { withoutRoot } from '../../core/text.js';
import type { Overlay, Sides, Version } from '../../experiments/sides.js';
import { overlayOf } from '../../experiments/sides.js';
import type { TestRun } from '../../experiments/test-run.js';
import { totalOf } from '../../experiments/test-run.js';
import { readBounded } from '../../host/files.js';
import { commandNamed } from '../../policy/policy.js';
import type { ExperimentFacts } from '../../verdict/rules/experiments.js';
import type { Call } from '../../workspace/call.js';
import type { CommandRun } from '../../workspace/running/commands.js';
import { runCommand, runPrepared } from '../../workspace/running/commands.js';
import { statesOf } from '../../workspace/scan/source-state.js';
import type { Materials, Scratch } from '../../workspace/trials/scratch.js';
import { inScratchTree } from '../../workspace/trials/scratch.js';
import type { Trial, TrialCommands } from './read-trial.js';
import { readTrial } from './read-trial.js';

export interface TrialOptions {
  /** Changes the tree before anything runs. */
  edit?(scratch: Scratch): void | Promise<void>;
  /** Looks at the tree afterwards. */
  inspect?(scratch: Scratch): void;
  /** Commands to run besides the tests, and to keep the outputs of. */
  keep?: readonly string[];
  /** Stops at the first failure, where the policy says how. */
  bail?: boolean;
  /** For each command, in place of the policy's limit. */
  timeoutMs?: number;
}

/** Keeps a run's outputs as they would be had it run at the root of any tree. */
const keptOutputs = ({ name, outputs }: CommandRun, root: string): Trial['outputs'] =>
  outputs.map(({ path, absolute }) => ({
    command: name,
    path,
    bytes: Buffer.from(withoutRoot(readBounded(absolute, path, LIMITS.jsonFileBytes).toString(), root)),
  }));

/** Runs the policy's tests on trees that mix the base and one change. Each trial has a fresh tree. */
export class Trials {
  readonly log: ExperimentFacts['trials'] = [];
  /** Changed files that were edited again while trees were being made from them. */
  readonly disturbed = new Set<string>();
  #control: Promise<Trial> | undefined;

  constructor(
    readonly materials: Materials,
    readonly sides: Sides,
    readonly commands: TrialCommands,
    /** The change's own run, in the workspace. */
    readonly own: Trial,
    readonly call: Call,
  ) {}

  note(name: string, run: TestRun, cached = false): void {
    this.log.push({ name, cached, passed: totalOf(run, 'passed'), failed: totalOf(run, 'failed') });
  }

  async run(name: string, source: Version, tests: Version, options: TrialOptions = {}): Promise<Trial> {
    const { signal } = this.call;
    const overlay = overlayOf(this.sides, source, tests);
    this.call.progress(`Trial: ${name}`);
    const trial = await inScratchTree(this.materials, overlay, signal, async (scratch) => {
      await this.#noteEdits(overlay);
      await options.edit?.(scratch);
      const runs = await this.#runCommands(name, scratch, options);
      if (signal.aborted) refuse('cancelled', 'The call was cancelled.');
      options.inspect?.(scratch);
      const { root } = scratch.tree;
      const outputs = runs.filter((run) => options.keep?.includes(run.name)).flatMap((run) => keptOutputs(run, root));
      return { ...(await readTrial(root, runs, this.commands)).trial, outputs };
    });
    this.note(name, trial);
    return trial;
  }

  /** The change as it is, in a scratch tree. Only a test that passes here shows anything. */
  control(): Promise<Trial> {
    this.#control ??= this.run('control', 'change', 'change');
    return this.#control;
  }

  #runCommands(
    trial: string,
    { workspace, options, tree }: Scratch,
    { keep = [], bail, timeoutMs }: TrialOptions,
  ): Promise<CommandRun[]> {
    const { prepare, tests } = this.commands;
    const call = { ...this.call, progress: (message: string) => this.call.progress(`Trial: ${trial}. ${message}`) };
    return runPrepared({ prepare, commands: [...new Set([...tests, ...keep])] }, (name) => {
      const { bailArgs = [], cwd } = commandNamed(workspace.policy, name);
      // A command's folder may be one that the change added.
      if (cwd) tree.makeFolder(posix.normalize(cwd).replace(/\/$/, ''));
      const adaptArgv = (argv: string[]) => options.adaptArgv([...argv, ...(bail ? bailArgs.map(String) : [])]);
      return runCommand(workspace, name, call, { ...options, adaptArgv, ...(timeoutMs && { timeoutMs }) });
    });
  }

  async #noteEdits(overlay: Overlay): Promise<void> {
    const { workspace, source } = this.materials;
    const copied = [...overlay].filter(([, content]) => content === 'workspace').map(([path]) => path);
    const now = await statesOf(workspace, copied, source);
    for (const path of copied) if (now.get(path)?.id !== source.files.get(path)?.id) this.disturbed.add(path);
  }
}

/** How long to wait for a run that may never end, given one that did. */
export const patienceFor = ({ durationMs }: Trial): number => 3 * durationMs + 5_000;
