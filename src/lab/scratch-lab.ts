import { dirname, join, posix } from 'node:path';
import pLimit, { type LimitFunction } from 'p-limit';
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
import { closeScratchFolder, openScratchFolder } from '../host/scratch-folder.js';
import { NOTES_FILE } from '../languages/span.js';
import { commandNamed } from '../policy/policy.js';
import { addedArgsOf } from '../runners/runners.js';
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
import { notesFileOf, notesIn, switchOn, tracedReads, tracing } from './notes.js';
import { readRuns } from './read-run.js';
import { resultsIn, sharedSpec, sharingGroups } from './shared-start.js';
import type { Slot } from './slots.js';
import { Slots } from './slots.js';
import type { Scratch } from './trees/assemble.js';
import { assemble } from './trees/assemble.js';
import { KeptTrees } from './trees/kept-trees.js';
import { SharedFolders } from './trees/shared-folders.js';
import type { CacheOptions } from './trial-cache.js';
import { contentOf, TrialCache, treeOf } from './trial-cache.js';

/** Keeps a run's outputs as they would be had it run at the root of any tree. */
const keptOutputs = ({ name, outputs }: CommandRun, root: string): TrialResult['outputs'] =>
  outputs.map(({ path, absolute }) => ({
    command: name,
    path,
    bytes: Buffer.from(withoutRoot(readBounded(absolute, path, LIMITS.jsonFileBytes).toString(), root)),
  }));

/** A test that expected another error than a refusal would have failed without the refusal too. */
const ASSERTION = /^[^'"/]*(assert|expect|did not match)/i;

export interface LabOptions extends CacheOptions {
  hiddenTests?: HiddenTests | undefined;
  /** When the change's own run began. */
  ownRunAt?: number | undefined;
  /** How many faults may be tried side by side, given whether trials are sealed from each other. */
  atOnce?: (isSealed: boolean) => number;
}

/** A busy machine can make a test run out of time. */
const LATE = /time(d| ?-?)\s?out|deadline|took too long/i;

/** Runs each trial on this machine, in a tree that no other trial has left its mark on. */
export class ScratchLab implements Lab {
  readonly log: ExperimentFacts['trials'] = [];
  /** Changed files that were edited again while trees were being made from them. */
  readonly disturbed = new Set<string>();
  readonly #results = new Map<string, Promise<TrialResult>>();
  readonly enclosure: Enclosure;
  readonly cache: TrialCache;
  readonly #trees = new KeptTrees();
  readonly #around: SharedFolders;
  readonly #slots: Slots;
  readonly #inTurns: LimitFunction;
  #sharingWorks = true;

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
    this.#inTurns = pLimit(options.atOnce?.(this.enclosure.isSealed) ?? 1);
    this.cache = new TrialCache(materials, this.enclosure.level, options);
    if (!confinement) this.#around.copyAll();
    // A generator may not say that it could not write.
    else if (options.ownRunAt && materials.commands.prepare.length > 0) this.#around.copyWrittenSince(options.ownRunAt);
  }

  static async open(materials: Materials, call: Call, options: LabOptions = {}): Promise<ScratchLab> {
    const confinement = await strongestConfinement(materials.workspace.session.settings.confinement);
    return new ScratchLab(materials, call, options, confinement, await withoutLaunchers(materials, call));
  }

  get atOnce(): number {
    return this.#inTurns.concurrency;
  }

  async run(asked: readonly TrialSpec[]): Promise<TrialResult[]> {
    // With no secret to withhold, a risky trial runs as any other does.
    const specs = asked.map((spec) => ({ ...spec, risky: spec.risky && this.enclosure.secrets.length > 0 }));
    const idOf = (spec: TrialSpec) => `${contentOf(spec)} ${spec.repeat ?? 0}`;
    const shared = this.#sharingStarts(specs.filter((spec) => spec.onlyFile && !this.#results.has(idOf(spec))));
    const results = specs.map((spec) => {
      const result = this.#results.get(idOf(spec)) ?? this.#logged(spec, specs.length > 1, shared);
      this.#results.set(idOf(spec), result);
      return result;
    });
    // No trial outlives a call that another has failed.
    await Promise.allSettled(results);
    return Promise.all(results);
  }

  /** Removes the trees that were kept for more faults. */
  close(): Promise<void> {
    return this.#trees.close();
  }

  /** The results of those faults that one start of the runner could try together. */
  async #sharingStarts(specs: readonly TrialSpec[]): Promise<ReadonlyMap<TrialSpec, TrialResult>> {
    const kept = await Promise.all(specs.map((spec) => this.cache.keptOf(spec)));
    const groups = this.#sharingWorks ? sharingGroups(specs.filter((_, at) => !kept[at])) : [];
    const runs = groups.map(async (group) => [...resultsIn(await this.#inSlot(sharedSpec(group)), group)]);
    await Promise.allSettled(runs);
    const results = (await Promise.all(runs)).flat();
    if (groups.length > 0 && results.length === 0) this.#sharingWorks = false;
    return new Map(results);
  }

  #inSlot(spec: TrialSpec): Promise<TrialResult> {
    const run = () => this.#slots.use((slot) => this.#untilItCanWrite(spec, slot));
    return spec.fault || spec.inTurn ? this.#inTurns(run) : run();
  }

  async #logged(
    spec: TrialSpec,
    isOneOfMany: boolean,
    shared: Promise<ReadonlyMap<TrialSpec, TrialResult>>,
  ): Promise<TrialResult> {
    const hasCompany = isOneOfMany && (!spec.fault || this.atOnce > 1);
    const result = await this.cache.resultOf(spec, async () => {
      const run = (await shared).get(spec) ?? (await this.#inSlot(spec));
      const isLate =
        run.ending === 'timed-out' || namesWhere(run, ({ failure }) => LATE.test(failure?.message ?? '')).length > 0;
      return { ...run, wasCrowded: hasCompany && (isLate || !this.enclosure.isSealed) };
    });
    const { cached = false } = result;
    this.log.push({ name: spec.name, cached, passed: totalOf(result, 'passed'), failed: totalOf(result, 'failed') });
    return result;
  }

  /** A trial that was refused a write to an install runs again, on a copy of its own. */
  async #untilItCanWrite(spec: TrialSpec, slot: Slot): Promise<TrialResult> {
    this.call.progress(`Trial: ${spec.name}`);
    // The copy of an install lies in the slot, where the next trial undoes what a build wrote.
    const isKept = spec.isSwitched && !this.#around.hasCopies;
    const key = isKept ? `${slot.folder} ${treeOf(spec)}` : '';
    const kept = await this.#trees.take(key);
    const scratch = kept ?? (await this.#assembled(spec, slot));
    const { refused, ...result } = await this.#inTree(spec, scratch, slot, kept ? 'built' : isKept && 'keep').finally(
      () => this.#trees.release(key, scratch),
    );
    return this.#around.copyAround(refused) ? this.#untilItCanWrite(spec, slot) : result;
  }

  async #assembled(spec: TrialSpec, slot: Slot): Promise<Scratch> {
    const overlay = overlayOf(this.materials.sides, spec.source, spec.tests);
    const place = { overlay, around: this.#around, slot: slot.folder, signal: this.call.signal };
    const folder = await openScratchFolder();
    try {
      const scratch = await assemble(this.materials, folder, place);
      await this.#noteDisturbed(overlay);
      this.enclosure.furnish(scratch);
      for (const edit of spec.edits ?? []) await this.#apply(edit, scratch);
      return scratch;
    } catch (error) {
      await closeScratchFolder(folder);
      throw error;
    }
  }

  /** `state` says that the tree is built already, or is to be kept once it is. */
  async #inTree(spec: TrialSpec, scratch: Scratch, slot: Slot, state: 'built' | 'keep' | false | undefined) {
    const { prepare, tests } = this.materials.commands;
    const run = (name: string) => this.#runCommand(name, spec, scratch, slot);
    if (spec.edits?.length) switchOn(scratch, spec.fault);
    const runs = state === 'built' ? [] : await runPrepared({ prepare, commands: [] }, run);
    const isBuilt = runs.every(({ ok }) => ok);
    // A build that runs the code under test depends on which fault is on.
    if (isBuilt && state === 'keep' && notesIn(scratch) === '') await this.#trees.keep(scratch);
    for (const name of isBuilt ? new Set([...tests, ...(spec.collect ?? [])]) : []) runs.push(await run(name));
    if (this.call.signal.aborted) refuse('cancelled', 'The call was cancelled.');
    const { root } = scratch.tree;
    const { result } = await readRuns(root, runs, this.materials.commands);
    const failures = [
      ...[...result.tests.values()].flatMap(({ failure }) => failure?.message ?? []),
      ...runs.filter(({ ok }) => !ok).flatMap((one) => textsOf(one, root)),
    ];
    const denied = this.enclosure.deniedIn(failures, scratch, slot.folder);
    const isRefusal = (message: string) =>
      !ASSERTION.test(message) && this.enclosure.deniedIn([message], scratch, slot.folder).needs.length > 0;
    return {
      ...result,
      ...denied,
      stopped: denied.needs.length > 0 ? namesWhere(result, ({ failure }) => isRefusal(failure?.message ?? '')) : [],
      withheld: spec.risky ? this.enclosure.secrets : [],
      outputs: runs.filter(({ name }) => spec.collect?.includes(name)).flatMap((one) => keptOutputs(one, root)),
      notes: spec.tracesReads ? tracedReads(scratch) : (runs[0]?.redactor ?? NO_SECRETS).text(notesIn(scratch)),
    };
  }

  async #apply(edit: Edit, scratch: Scratch): Promise<void> {
    const { tree } = scratch;
    // The name stands inside a string, and every language here reads JSON's escapes.
    const notes = JSON.stringify(notesFileOf(scratch)).slice(1, -1);
    if (edit.kind === 'hidden-tests')
      for (const more of (await this.options.hiddenTests?.layOver(tree, edit.wrong)) ?? [])
        await this.#apply(more, scratch);
    else if (edit.kind === 'remove') tree.remove(edit.path);
    else if (edit.kind === 'copy') {
      if (tree.hasFile(edit.from)) await tree.copy(edit.path, join(tree.root, edit.from));
    } else if (edit.kind === 'link') {
      if (!tree.has(edit.path)) tree.link(edit.path, join(tree.root, edit.target));
    } else if (edit.kind === 'append') tree.append(edit.path, edit.text);
    else if (tree.hasFile(edit.path) || !tree.has(edit.path))
      tree.write(edit.path, edit.text.split(NOTES_FILE).join(notes));
  }

  #runCommand(name: string, spec: TrialSpec, scratch: Scratch, slot: Slot): Promise<CommandRun> {
    const { env, timeoutMs, risky, tracesReads } = spec;
    const { workspace, tree } = scratch;
    const call = { ...this.call, progress: (text: string) => this.call.progress(`Trial: ${spec.name}. ${text}`) };
    const command = commandNamed(workspace.policy, name);
    // A command's folder may be one that the change added.
    if (command.cwd) tree.makeFolder(posix.normalize(command.cwd).replace(/\/$/, ''));
    const more = this.materials.commands.tests.includes(name) ? addedArgsOf(command, spec) : [];
    const withheld = risky ? this.enclosure.secrets.filter((secret) => own(command.env, secret) === undefined) : [];
    return runCommand(workspace, name, call, {
      redactor: redactorFor(this.materials.workspace),
      findEscapees: true,
      env: {
        ...env,
        ...Object.fromEntries(withheld.map((secret) => [secret, undefined])),
        ...(tracesReads && tracing(scratch)),
        GATEWRIGHT_SLOT: String(slot.number),
      },
      adapt: scratch.adapt,
      adaptArgv: (argv) =>
        this.enclosure.command(
          [...(this.interpreters.get(name) ?? argv), ...more].map(scratch.relocate),
          scratch,
          slot.folder,
        ),
      ...(timeoutMs && { timeoutMs }),
    });
  }

  async #noteDisturbed(overlay: Overlay): Promise<void> {
    const { workspace, source } = this.materials;
    const copied = [...overlay].filter(([, content]) => content === 'workspace').map(([path]) => path);
    const now = await statesOf(workspace, copied, source);
    for (const path of copied) if (now.get(path)?.id !== source.files.get(path)?.id) this.disturbed.add(path);
  }
}
