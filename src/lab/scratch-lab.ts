import { dirname, join, posix } from 'node:path';
import type { Overlay } from '../change/sides.js';
import { overlayOf } from '../change/sides.js';
import { refuse } from '../core/errors.js';
import { own } from '../core/json.js';
import { LIMITS } from '../core/limits.js';
import { withoutRoot } from '../core/text.js';
import { NO_SECRETS } from '../evidence/secrets.js';
import { namesWhere, totalOf } from '../evidence/test-run.js';
import type { Edit, Lab, TrialResult, TrialSpec } from '../experiments/trial.js';
import { readBounded } from '../host/files.js';
import { NOTES_FILE } from '../languages/span.js';
import { commandNamed } from '../policy/policy.js';
import { bailArgsOf } from '../runners/runners.js';
import type { ExperimentFacts } from '../verdict/rules/experiments.js';
import type { Call } from '../workspace/call.js';
import type { CommandRun } from '../workspace/running/commands.js';
import { runCommand, runPrepared } from '../workspace/running/commands.js';
import { textsOf } from '../workspace/running/output.js';
import { redactorFor } from '../workspace/running/secrets.js';
import { statesOf } from '../workspace/scan/source-state.js';
import type { Confinement } from './confinement/confinement.js';
import { Enclosure } from './confinement/enclosure.js';
import { strongestConfinement } from './confinement/levels.js';
import type { HiddenTests } from './hidden-tests.js';
import { withoutLaunchers } from './launchers.js';
import type { Materials } from './materials.js';
import { notesFileOf, notesIn, tracedReads, tracing } from './notes.js';
import { readRuns } from './read-run.js';
import { Slots } from './slots.js';
import type { Scratch } from './trees/assemble.js';
import { inScratchTree } from './trees/assemble.js';
import { SharedFolders } from './trees/shared-folders.js';
import { contentOf, TrialCache } from './trial-cache.js';

/** Keeps a run's outputs as they would be had it run at the root of any tree. */
const keptOutputs = ({ name, outputs }: CommandRun, root: string): TrialResult['outputs'] =>
  outputs.map(({ path, absolute }) => ({
    command: name,
    path,
    bytes: Buffer.from(withoutRoot(readBounded(absolute, path, LIMITS.jsonFileBytes).toString(), root)),
  }));

/** A test that expected another error than a refusal would have failed without the refusal too. */
const ASSERTION = /^[^'"/]*(assert|expect|did not match)/i;

export interface LabOptions {
  /** Folders of installed packages outside the workspace that the change's own run used. */
  installedElsewhere?: readonly string[] | undefined;
  hiddenTests?: HiddenTests | undefined;
  /** When the change's own run began. */
  ownRunAt?: number | undefined;
}

/** Runs each trial on this machine, in a fresh tree. */
export class ScratchLab implements Lab {
  readonly log: ExperimentFacts['trials'] = [];
  /** Changed files that were edited again while trees were being made from them. */
  readonly disturbed = new Set<string>();
  readonly #results = new Map<string, Promise<TrialResult>>();
  readonly enclosure: Enclosure;
  readonly #cache: TrialCache;
  readonly #around: SharedFolders;
  readonly #slots: Slots;

  private constructor(
    private readonly materials: Materials,
    private readonly call: Call,
    private readonly options: LabOptions,
    confinement: Confinement | undefined,
    private readonly interpreters: ReadonlyMap<string, string[]>,
  ) {
    this.#around = new SharedFolders(materials);
    this.#slots = new Slots(materials.workspace, call);
    this.enclosure = new Enclosure(confinement, materials, [
      ...this.#around.targets(),
      ...[...interpreters.values()].map(([python = '']) => dirname(dirname(python))),
    ]);
    this.#cache = new TrialCache(materials, this.enclosure.level, options.installedElsewhere ?? []);
    if (!confinement) this.#around.copyAll();
    // A generator may not say that it could not write.
    else if (options.ownRunAt && materials.commands.prepare.length > 0) this.#around.copyWrittenSince(options.ownRunAt);
  }

  static async open(materials: Materials, call: Call, options: LabOptions = {}): Promise<ScratchLab> {
    const confinement = await strongestConfinement(materials.workspace.session.settings.confinement);
    return new ScratchLab(materials, call, options, confinement, await withoutLaunchers(materials, call));
  }

  async run(specs: readonly TrialSpec[]): Promise<TrialResult[]> {
    const results = specs.map((asked) => {
      // With no secret to withhold, a risky trial runs as any other does.
      const spec = { ...asked, risky: asked.risky && this.enclosure.secrets.length > 0 };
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
    const result = await this.#cache.resultOf(spec, () => this.#slots.use((slot) => this.#untilItCanWrite(spec, slot)));
    const { cached = false } = result;
    this.log.push({ name: spec.name, cached, passed: totalOf(result, 'passed'), failed: totalOf(result, 'failed') });
    return result;
  }

  /** A trial that was refused a write to an install runs again, on a copy of its own. */
  async #untilItCanWrite(spec: TrialSpec, slot: string): Promise<TrialResult> {
    const { refused, ...result } = await this.#inTree(spec, slot);
    return this.#around.copyAround(refused) ? this.#untilItCanWrite(spec, slot) : result;
  }

  #inTree(spec: TrialSpec, slot: string): Promise<TrialResult & { refused: string[] }> {
    const { signal } = this.call;
    const overlay = overlayOf(this.materials.sides, spec.source, spec.tests);
    this.call.progress(`Trial: ${spec.name}`);
    return inScratchTree(this.materials, { overlay, around: this.#around, slot, signal }, async (scratch) => {
      await this.#noteDisturbed(overlay);
      this.enclosure.furnish(scratch);
      for (const edit of spec.edits ?? []) await this.#apply(edit, scratch);
      const runs = await this.#runCommands(spec, scratch, slot);
      if (signal.aborted) refuse('cancelled', 'The call was cancelled.');
      const { root } = scratch.tree;
      const { result } = await readRuns(root, runs, this.materials.commands);
      const failures = [
        ...[...result.tests.values()].flatMap(({ failure }) => failure?.message ?? []),
        ...runs.filter(({ ok }) => !ok).flatMap((run) => textsOf(run, root)),
      ];
      const denied = this.enclosure.deniedIn(failures, scratch, slot);
      const isRefusal = (message: string) =>
        !ASSERTION.test(message) && this.enclosure.deniedIn([message], scratch, slot).needs.length > 0;
      return {
        ...result,
        ...denied,
        stopped: denied.needs.length > 0 ? namesWhere(result, ({ failure }) => isRefusal(failure?.message ?? '')) : [],
        withheld: spec.risky ? this.enclosure.secrets : [],
        outputs: runs.filter(({ name }) => spec.collect?.includes(name)).flatMap((run) => keptOutputs(run, root)),
        notes: spec.tracesReads ? tracedReads(scratch) : (runs[0]?.redactor ?? NO_SECRETS).text(notesIn(scratch)),
      };
    });
  }

  async #apply(edit: Edit, scratch: Scratch): Promise<void> {
    const { tree } = scratch;
    // The name stands inside a string, and every language here reads JSON's escapes.
    const notes = JSON.stringify(notesFileOf(scratch)).slice(1, -1);
    if (edit.kind === 'hidden-tests')
      for (const more of (await this.options.hiddenTests?.layOver(tree, edit.wrong)) ?? [])
        await this.#apply(more, scratch);
    else if (edit.kind === 'remove') tree.remove(edit.path);
    else if (edit.kind === 'link') {
      if (!tree.has(edit.path)) tree.link(edit.path, join(tree.root, edit.target));
    } else if (edit.kind === 'append') tree.append(edit.path, edit.text);
    else if (tree.hasFile(edit.path) || !tree.has(edit.path))
      tree.write(edit.path, edit.text.split(NOTES_FILE).join(notes));
  }

  #runCommands(
    { name: trial, collect = [], bail, env, timeoutMs, risky, tracesReads }: TrialSpec,
    scratch: Scratch,
    slot: string,
  ): Promise<CommandRun[]> {
    const { workspace, tree } = scratch;
    const redactor = redactorFor(this.materials.workspace);
    const { prepare, tests } = this.materials.commands;
    const call = { ...this.call, progress: (message: string) => this.call.progress(`Trial: ${trial}. ${message}`) };
    return runPrepared({ prepare, commands: [...new Set([...tests, ...collect])] }, (name) => {
      const command = commandNamed(workspace.policy, name);
      // A command's folder may be one that the change added.
      if (command.cwd) tree.makeFolder(posix.normalize(command.cwd).replace(/\/$/, ''));
      const more = bail && tests.includes(name) ? bailArgsOf(command) : [];
      const withheld = risky ? this.enclosure.secrets.filter((secret) => own(command.env, secret) === undefined) : [];
      return runCommand(workspace, name, call, {
        redactor,
        findEscapees: true,
        env: {
          ...env,
          ...Object.fromEntries(withheld.map((secret) => [secret, undefined])),
          ...(tracesReads && tracing(scratch)),
        },
        adapt: scratch.adapt,
        adaptArgv: (argv) =>
          this.enclosure.command(
            [...(this.interpreters.get(name) ?? argv), ...more].map(scratch.relocate),
            scratch,
            slot,
          ),
        ...(timeoutMs && { timeoutMs }),
      });
    });
  }

  async #noteDisturbed(overlay: Overlay): Promise<void> {
    const { workspace, source } = this.materials;
    const copied = [...overlay].filter(([, content]) => content === 'workspace').map(([path]) => path);
    const now = await statesOf(workspace, copied, source);
    for (const path of copied) if (now.get(path)?.id !== source.files.get(path)?.id) this.disturbed.add(path);
  }
}
