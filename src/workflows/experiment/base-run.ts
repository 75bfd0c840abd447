import manifest from '../../../package.json' with { type: 'json' };
import { filesToEmpty, noticedSpoiling, spoilersFor } from '../../experiments/isolation.js';
import { flakyBetween, isRed, totalOf } from '../../experiments/test-run.js';
import { digestOf, hexOf } from '../../integrity/digest.js';
import { commandNamed, evidenceRules, TESTS_PROVIDER } from '../../policy/policy.js';
import { readCache, writeCache } from '../../store/cache-file.js';
import { statesOf } from '../../workspace/scan/source-state.js';
import type { Scratch } from '../../workspace/trials/scratch.js';
import type { Trial } from './read-trial.js';
import type { TrialOptions } from './trials.js';
import { patienceFor, type Trials } from './trials.js';

interface CachedBase {
  trial: Trial;
  flaky: Set<string>;
  /** The isolation has been proved. */
  isolated: boolean;
  at: number;
}

const VERSION = `trial 1 ${manifest.version}`;
/** The key cannot see all that a suite depends on, such as the date or a system library. */
const KEPT_MS = { green: 7 * 86_400_000, red: 86_400_000 };

/** The base's own trial: run once for each base, its commands and the installed dependencies. */
export class BaseRun {
  /** How often this call has run the base. */
  #runs = 0;

  private constructor(
    private readonly trials: Trials,
    private readonly file: string,
    private readonly entry: CachedBase,
  ) {}

  /** `keep` names the commands whose outputs serve as baselines. */
  static async of(trials: Trials, keep: readonly string[], installed: string): Promise<BaseRun> {
    const { workspace, git, base, shared, source } = trials.materials;
    const { policy, session } = workspace;
    const { prepare, tests } = trials.commands;
    const key = digestOf([
      [base, git.prefix, installed, keep],
      [...prepare, ...tests, ...keep].map((name) => [name, commandNamed(policy, name)]),
      evidenceRules(policy).get(TESTS_PROVIDER)?.testFiles,
      [...(await statesOf(workspace, shared, source))].map(([path, { id }]) => `${path} ${id}`),
    ]);
    const file = session.cachePath(`trials/${hexOf(key)}`);
    const at = session.now().getTime();
    const cached = readCache<CachedBase>(file, VERSION);
    if (cached && at - cached.at < KEPT_MS[isRed(cached.trial) ? 'red' : 'green']) {
      trials.note('base', cached.trial, true);
      return new BaseRun(trials, file, cached);
    }
    const trial = await trials.run('base', 'base', 'base', { keep });
    const run = new BaseRun(trials, file, { trial, flaky: new Set(), isolated: false, at });
    run.#runs = 1;
    // A red result counts only when it is seen twice.
    if (isRed(trial) && !trial.timedOut) await run.#again(keep);
    run.#save();
    return run;
  }

  get trial(): Trial {
    return this.entry.trial;
  }

  /** The tests that have differed between two runs of the base. */
  get flaky(): ReadonlySet<string> {
    return this.entry.flaky;
  }

  /** Runs the base again before a person is asked, unless this call has run it twice already. */
  async confirm(): Promise<void> {
    if (this.#runs >= 2) return;
    await this.#again([]);
    this.#save();
  }

  /** Whether the tests read the source of the tree that they run in. */
  async isIsolated(sourceFiles: readonly string[]): Promise<boolean> {
    if (this.entry.isolated) return true;
    this.entry.isolated = await this.#noticesSpoiling(sourceFiles);
    this.#save();
    return this.entry.isolated;
  }

  async #noticesSpoiling(sourceFiles: readonly string[]): Promise<boolean> {
    const spoilers = spoilersFor(sourceFiles);
    const toEmpty = filesToEmpty(sourceFiles);
    const notices = async (edit: TrialOptions['edit']) =>
      noticedSpoiling(
        this.trial,
        await this.trials.run('isolation', 'base', 'base', {
          edit,
          bail: !isRed(this.trial),
          timeoutMs: patienceFor(this.trial),
        }),
      );
    const spoil = ({ tree }: Scratch) => {
      for (const [path, text] of spoilers) tree.append(path, text);
    };
    const empty = ({ tree }: Scratch) => {
      for (const path of toEmpty) if (tree.hasFile(path)) tree.write(path, '');
    };
    if (this.trial.tests.size === 0 || toEmpty.length === 0) return true;
    return (spoilers.length > 0 && (await notices(spoil))) || notices(empty);
  }

  async #again(keep: readonly string[]): Promise<void> {
    const first = this.trial;
    const second = await this.trials.run('base again', 'base', 'base', { keep });
    for (const name of flakyBetween(first, second)) this.entry.flaky.add(name);
    // The run that got further is the one to compare with.
    if (this.#runs === 1 && isRed(first) && totalOf(second, 'passed') > totalOf(first, 'passed'))
      this.entry.trial = second;
    this.#runs = 2;
  }

  /** A run that gave no results says more of this machine than of the base. */
  #save(): void {
    if (this.trial.tests.size > 0 && !this.trial.timedOut) writeCache(this.file, VERSION, this.entry);
  }
}
