import { join } from 'node:path';
import manifest from '../../package.json' with { type: 'json' };
import type { TrialResult, TrialSpec } from '../experiments/trial.js';
import { statOf } from '../host/files.js';
import { digestOf } from '../integrity/digest.js';
import type { ConfinementLevel } from '../policy/grants.js';
import { commandNamed } from '../policy/policy.js';
import { readCache, writeCache } from '../store/cache-file.js';
import { variablesDigest } from '../workspace/running/surroundings.js';
import { installedDigest } from '../workspace/scan/installed.js';
import { statesOf } from '../workspace/scan/source-state.js';
import type { Materials } from './materials.js';

const VERSION = `trial 4 ${manifest.version}`;
/** The key cannot see all that a suite depends on, such as the date or a system library. */
const KEPT_MS = 7 * 86_400_000;

/** Names what a trial does, whatever it is called and however often it has run. */
export const contentOf = ({
  source,
  tests,
  edits = [],
  bail = false,
  env = {},
  collect = [],
  risky = false,
  tracesReads = false,
}: TrialSpec): string => digestOf([source, tests, edits, bail, env, collect, risky, tracesReads]);

/** Keeps the trials that have nothing of the change in them, while the base, its commands and what is installed stay. */
export class TrialCache {
  #surroundings: Promise<string> | undefined;

  /** `elsewhere` lists folders of installed packages that lie outside the workspace. */
  constructor(
    private readonly materials: Materials,
    private readonly level: ConfinementLevel,
    private readonly elsewhere: readonly string[],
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
      installedDigest([...folders, ...this.elsewhere]),
      variablesDigest(workspace),
      sharedFiles,
    ]);
  }

  /** The result of a trial, from an earlier call or else from `run`. */
  async resultOf(spec: TrialSpec, run: () => Promise<TrialResult>): Promise<TrialResult> {
    if (spec.source !== 'base' || spec.tests !== 'base') return run();
    const { workspace, commands } = this.materials;
    const { policy, session } = workspace;
    this.#surroundings ??= this.#digestOfSurroundings();
    const names = [...commands.prepare, ...commands.tests, ...(spec.collect ?? [])];
    const key = digestOf([
      await this.#surroundings,
      names.map((name) => [name, commandNamed(policy, name)]),
      contentOf(spec),
    ]);
    const file = session.cachePath('trials', key);
    const now = session.now().getTime();
    const kept = spec.repeat ? undefined : readCache<{ result: TrialResult; at: number }>(file, VERSION);
    if (kept && now - kept.at < KEPT_MS) return { ...kept.result, cached: true };
    const result = await run();
    writeCache(file, VERSION, { result, at: now });
    return result;
  }
}
