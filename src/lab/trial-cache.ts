import { join } from 'node:path';
import manifest from '../../package.json' with { type: 'json' };
import type { TestRun } from '../evidence/test-run.js';
import { outcomesOf } from '../evidence/test-run.js';
import type { Edit, TrialResult, TrialSpec } from '../experiments/trial.js';
import { statOf } from '../host/files.js';
import { digestOf } from '../integrity/digest.js';
import type { ConfinementLevel } from '../policy/grants.js';
import { commandNamed } from '../policy/policy.js';
import { readCache, writeCache } from '../store/cache-file.js';
import { variablesDigest } from '../workspace/running/surroundings.js';
import { installedDigest } from '../workspace/scan/installed.js';
import { statesOf } from '../workspace/scan/source-state.js';
import type { Materials } from './materials.js';
import { unnamedProse } from './unnamed-prose.js';

const VERSION = `trial 5 ${manifest.version}`;
/** The key cannot see all that a suite depends on, such as the date or a system library. */
const KEPT_MS = 7 * 86_400_000;

/** Edits are long, and many specs have the same. */
const digests = new WeakMap<Edit, string>();
function digestOfEdit(edit: Edit): string {
  const digest = digests.get(edit) ?? digestOf(edit);
  digests.set(edit, digest);
  return digest;
}

/** Names the tree of a trial, as it is once it is built. */
export const treeOf = ({ source, tests, edits = [], env = {}, risky = false }: TrialSpec): string =>
  digestOf([source, tests, edits.map(digestOfEdit), env, risky]);

/** Names what a trial does, whatever it is called and however often it has run. */
export function contentOf(spec: TrialSpec): string {
  const { fault = null, alone = false, bail = false, collect = [], tracesReads = false } = spec;
  return digestOf([treeOf(spec), fault, alone, bail, collect, tracesReads]);
}

const isOfBase = ({ source, tests }: TrialSpec) => source === 'base' && tests === 'base';

export interface CacheOptions {
  /** Folders of installed packages outside the workspace that the change's own run used. */
  installedElsewhere?: readonly string[] | undefined;
  /** What that run gave. Without it, only the base's trials are kept. */
  own?: TestRun;
  /** What other machines found, by `contentOf` their specs. */
  shared?: ReadonlyMap<string, TrialResult> | undefined;
}

/** Keeps trials by what they are made of: the files, the commands, what is installed, the confinement and the variables. */
export class TrialCache {
  /** The trials of faults that this call has used, by `contentOf` their specs. */
  readonly ofFaults = new Map<string, TrialResult>();
  readonly #unsaved = new Map<string, TrialResult>();
  #surroundings: Promise<string> | undefined;
  #change: Promise<string> | undefined;

  constructor(
    private readonly materials: Materials,
    private readonly level: ConfinementLevel,
    private readonly options: CacheOptions,
  ) {}

  async #digestOfSurroundings(): Promise<string> {
    const { workspace, git, base, installs, shared, source, grants } = this.materials;
    const above = git.prefix
      .split('/')
      .slice(1)
      .map((_, at) => `${'../'.repeat(at + 1)}node_modules`);
    const folders = [...installs, ...above].map((path) => join(workspace.root, path));
    const sharedFiles = [...(await statesOf(workspace, shared, source))].map(([path, { id }]) => `${path} ${id}`);
    return digestOf([
      base,
      git.prefix,
      this.level,
      [...this.materials.large.values()].filter(statOf),
      grants,
      installedDigest([...folders, ...(this.options.installedElsewhere ?? [])]),
      variablesDigest(workspace),
      sharedFiles,
    ]);
  }

  /** What differs from the base, but for prose that nothing names. The own run shows what else a trial may depend on. */
  async #digestOfChange(own: TestRun): Promise<string> {
    const { sides, source } = this.materials;
    const idle = await unnamedProse(this.materials);
    const sideOf = (changes: readonly { path: string }[]) =>
      changes
        .filter(({ path }) => !idle.has(path))
        .map(({ path }) => [
          path,
          source.files.get(path)?.id ?? null,
          source.files.get(path)?.mode ?? null,
          source.submodules.get(path)?.digest ?? null,
        ]);
    return digestOf([[sides.source, sides.tests, sides.manifests, sides.inline].map(sideOf), outcomesOf(own)]);
  }

  /** Undefined for a trial that is never kept. */
  async #fileOf(spec: TrialSpec): Promise<string | undefined> {
    const { workspace, commands } = this.materials;
    const { own } = this.options;
    // In CI the change's own code runs first, and could write any cache that we would read.
    if (workspace.session.job) return undefined;
    if (spec.edits?.some(({ kind }) => kind === 'hidden-tests') || !(own || isOfBase(spec))) return undefined;
    this.#surroundings ??= this.#digestOfSurroundings();
    if (own && !isOfBase(spec)) this.#change ??= this.#digestOfChange(own);
    const names = [...commands.prepare, ...commands.tests, ...(spec.collect ?? [])];
    const key = digestOf([
      await this.#surroundings,
      (!isOfBase(spec) && (await this.#change)) ?? null,
      names.map((name) => [name, commandNamed(workspace.policy, name)]),
      contentOf(spec),
    ]);
    return workspace.session.cachePath('trials', key);
  }

  #write(file: string, result: TrialResult): void {
    writeCache(file, VERSION, { result, at: this.materials.workspace.session.now().getTime() });
  }

  #read(file: string): TrialResult | undefined {
    const kept = readCache<{ result: TrialResult; at: number }>(file, VERSION);
    return kept && this.materials.workspace.session.now().getTime() - kept.at < KEPT_MS ? kept.result : undefined;
  }

  /** The result of a trial from another machine, or from an earlier call. */
  async keptOf(spec: TrialSpec): Promise<TrialResult | undefined> {
    if (spec.repeat) return undefined;
    const file = await this.#fileOf(spec);
    return this.options.shared?.get(contentOf(spec)) ?? (file === undefined ? undefined : this.#read(file));
  }

  async resultOf(spec: TrialSpec, run: () => Promise<TrialResult>): Promise<TrialResult> {
    const file = await this.#fileOf(spec);
    const kept = await this.keptOf(spec);
    const result = kept ?? (await run());
    if (spec.fault) this.ofFaults.set(contentOf(spec), result);
    if (kept) return { ...kept, cached: true };
    if (file && isOfBase(spec)) this.#write(file, result);
    else if (file) this.#unsaved.set(file, result);
    return result;
  }

  /** Keeps the trials of the change. Call it only once they are known to have been sound. */
  save(): void {
    for (const [file, result] of this.#unsaved) this.#write(file, result);
  }
}
