import { join, posix } from 'node:path';
import type { Overlay } from '../change/sides.js';
import { overlayOf } from '../change/sides.js';
import { refuse } from '../core/errors.js';
import { LIMITS } from '../core/limits.js';
import { withoutRoot } from '../core/text.js';
import { totalOf } from '../evidence/test-run.js';
import type { Edit, Lab, TrialResult, TrialSpec } from '../experiments/trial.js';
import { readBounded, statOf } from '../host/files.js';
import { NOTES_FILE } from '../languages/language.js';
import { commandNamed } from '../policy/policy.js';
import { bailArgsOf } from '../runners/runners.js';
import type { ExperimentFacts } from '../verdict/rules/experiments.js';
import type { Call } from '../workspace/call.js';
import type { CommandRun } from '../workspace/running/commands.js';
import { runCommand, runPrepared } from '../workspace/running/commands.js';
import { statesOf } from '../workspace/scan/source-state.js';
import type { HiddenTests } from './hidden-tests.js';
import type { Materials } from './materials.js';
import { readRuns } from './read-run.js';
import type { Scratch } from './trees/assemble.js';
import { inScratchTree } from './trees/assemble.js';
import { contentOf, TrialCache } from './trial-cache.js';

/** Keeps a run's outputs as they would be had it run at the root of any tree. */
const keptOutputs = ({ name, outputs }: CommandRun, root: string): TrialResult['outputs'] =>
  outputs.map(({ path, absolute }) => ({
    command: name,
    path,
    bytes: Buffer.from(withoutRoot(readBounded(absolute, path, LIMITS.jsonFileBytes).toString(), root)),
  }));

const notesFileOf = ({ aside }: Scratch) => join(aside, 'notes');

export interface LabOptions {
  /** Folders of installed packages outside the workspace that the change's own run used. */
  installedElsewhere?: readonly string[] | undefined;
  hiddenTests?: HiddenTests | undefined;
}

/** Runs each trial on this machine, in a fresh tree. */
export class ScratchLab implements Lab {
  readonly log: ExperimentFacts['trials'] = [];
  /** Changed files that were edited again while trees were being made from them. */
  readonly disturbed = new Set<string>();
  readonly #results = new Map<string, Promise<TrialResult>>();
  readonly #cache: TrialCache;

  constructor(
    private readonly materials: Materials,
    private readonly call: Call,
    private readonly options: LabOptions = {},
  ) {
    this.#cache = new TrialCache(materials, options.installedElsewhere ?? []);
  }

  async run(specs: readonly TrialSpec[]): Promise<TrialResult[]> {
    const results = specs.map((spec) => {
      const id = `${contentOf(spec)} ${spec.repeat ?? 0}`;
      const result = this.#results.get(id) ?? this.#logged(spec);
      this.#results.set(id, result);
      return result;
    });
    // No trial outlives a call that another has failed.
    await Promise.allSettled(results);
    return Promise.all(results);
  }

  async #logged(spec: TrialSpec): Promise<TrialResult> {
    const result = await this.#cache.resultOf(spec, () => this.#inTree(spec));
    const { cached = false } = result;
    this.log.push({ name: spec.name, cached, passed: totalOf(result, 'passed'), failed: totalOf(result, 'failed') });
    return result;
  }

  #inTree(spec: TrialSpec): Promise<TrialResult> {
    const { signal } = this.call;
    const overlay = overlayOf(this.materials.sides, spec.source, spec.tests);
    this.call.progress(`Trial: ${spec.name}`);
    return inScratchTree(this.materials, overlay, signal, async (scratch) => {
      await this.#noteDisturbed(overlay);
      for (const edit of spec.edits ?? []) await this.#apply(edit, scratch);
      const runs = await this.#runCommands(spec, scratch);
      if (signal.aborted) refuse('cancelled', 'The call was cancelled.');
      const { root } = scratch.tree;
      const notes = notesFileOf(scratch);
      return {
        ...(await readRuns(root, runs, this.materials.commands)).result,
        outputs: runs.filter(({ name }) => spec.collect?.includes(name)).flatMap((run) => keptOutputs(run, root)),
        notes: statOf(notes) ? readBounded(notes, "of the trial's notes", LIMITS.documentBytes).toString() : '',
      };
    });
  }

  async #apply(edit: Edit, scratch: Scratch): Promise<void> {
    const { tree } = scratch;
    // The name stands inside a string, and every language here reads JSON's escapes.
    const notes = JSON.stringify(notesFileOf(scratch)).slice(1, -1);
    if (edit.kind === 'hidden-tests') await this.options.hiddenTests?.layOver(tree);
    else if (edit.kind === 'remove') tree.remove(edit.path);
    else if (edit.kind === 'append') tree.append(edit.path, edit.text);
    else if (tree.hasFile(edit.path)) tree.write(edit.path, edit.text.split(NOTES_FILE).join(notes));
  }

  #runCommands({ name: trial, collect = [], bail, timeoutMs }: TrialSpec, scratch: Scratch): Promise<CommandRun[]> {
    const { workspace, options, tree } = scratch;
    const { prepare, tests } = this.materials.commands;
    const call = { ...this.call, progress: (message: string) => this.call.progress(`Trial: ${trial}. ${message}`) };
    return runPrepared({ prepare, commands: [...new Set([...tests, ...collect])] }, (name) => {
      const command = commandNamed(workspace.policy, name);
      // A command's folder may be one that the change added.
      if (command.cwd) tree.makeFolder(posix.normalize(command.cwd).replace(/\/$/, ''));
      const more = bail && tests.includes(name) ? bailArgsOf(command) : [];
      const adaptArgv = (argv: string[]) => options.adaptArgv([...argv, ...more]);
      return runCommand(workspace, name, call, { ...options, adaptArgv, ...(timeoutMs && { timeoutMs }) });
    });
  }

  async #noteDisturbed(overlay: Overlay): Promise<void> {
    const { workspace, source } = this.materials;
    const copied = [...overlay].filter(([, content]) => content === 'workspace').map(([path]) => path);
    const now = await statesOf(workspace, copied, source);
    for (const path of copied) if (now.get(path)?.id !== source.files.get(path)?.id) this.disturbed.add(path);
  }
}
