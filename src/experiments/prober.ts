import type { Site } from '../change/faults.js';
import type { Unit } from '../change/units.js';
import { groupBy } from '../core/order.js';
import { mostPassOnlyInWorkspace } from './controls.js';
import type { Question } from './experiment.js';
import type { Fate } from './fault-trials.js';
import { FaultTree, FaultTrials } from './fault-trials.js';
import { isPartOf, likeliestFiles, narrowingTo } from './selection.js';
import type { Lab } from './trial.js';
import { FAULTS_A_START, RISKY_CONTROL, runOne } from './trial.js';

export interface Probe {
  unit: Unit;
  site: Site;
}

/** Each costs a control of its own. */
const MOST_NEAR_FILES = 12;
/** A file that takes longer gains more from stopping at its first failure than from sharing a start. */
const MOST_SHARING_MS = 5_000;

/** Tries a fault on the test file that is likeliest to notice it, and on all the tests only if that one does not. */
export class Prober {
  /** Those that faults are tried in. */
  units: readonly Unit[];
  /** All the tests, once they have been needed. */
  whole: FaultTrials | undefined;
  readonly #near = new Map<Unit, { file: string; trials: FaultTrials }>();
  /** What running side by side has saved. */
  #savedMs = 0;

  private constructor(
    private readonly question: Question,
    private readonly lab: Lab,
  ) {
    this.units = question.code.units;
  }

  /** Runs the controls, which also show what the tests reach. */
  static async open(question: Question, lab: Lab): Promise<Prober> {
    const prober = new Prober(question, lab);
    await prober.#captureNear();
    const isNear = (unit: Unit) =>
      [unit.entry, ...unit.sites.filter(({ kind }) => kind !== 'fine')].every((site) => prober.reaches({ unit, site }));
    if (!prober.units.every(isNear)) await prober.#captureWhole();
    return prober;
  }

  async #trialsOf(tree: FaultTree): Promise<FaultTrials> {
    return new FaultTrials(tree, await runOne(this.lab, tree.spec()), this.lab, this.question.flaky);
  }

  async #captureNear(): Promise<void> {
    const { question, units } = this;
    const byFile = [...groupBy(units, likeliestFiles(question))].sort(([, a], [, b]) => b.length - a.length);
    for (const [file, some] of byFile.slice(0, MOST_NEAR_FILES)) {
      const edits = file ? narrowingTo([file], question) : [];
      if (!file || edits.length === 0) continue;
      const trials = await this.#trialsOf(new FaultTree(some, { ...RISKY_CONTROL, name: 'capture', edits }));
      if (!isPartOf(question.own, trials.control) || trials.control.notes === '') return;
      for (const unit of some) this.#near.set(unit, { file, trials });
    }
  }

  /** If the rewritten tree breaks a build, only the faults that keep every type are left in. */
  async #captureWhole(): Promise<FaultTrials> {
    const typeSafe = this.units.flatMap((unit) => {
      const sites = unit.sites.filter(({ kind }) => kind === 'return' || kind === 'value');
      return sites[0] ? { ...unit, sites, entry: sites[0] } : [];
    });
    this.whole = await this.#trialsOf(new FaultTree(this.units));
    const { control } = this.whole;
    const isBroken = mostPassOnlyInWorkspace(this.question.own, control) && control.needs.length === 0;
    if (!isBroken || typeSafe.length === 0 || this.#near.size > 0) return this.whole;
    this.units = typeSafe;
    this.whole = await this.#trialsOf(new FaultTree(typeSafe));
    return this.whole;
  }

  get #all(): FaultTrials[] {
    return [...new Set([...this.#near.values()].map(({ trials }) => trials)), ...(this.whole ? [this.whole] : [])];
  }

  get spentMs(): number {
    return this.#all.reduce((sum, { spentMs }) => sum + spentMs, -this.#savedMs);
  }

  /** The test file that a fault is tried on first, if one reaches it. */
  nearOf({ unit, site }: Probe): { file: string; trials: FaultTrials } | undefined {
    const near = this.#near.get(unit);
    return near?.trials.reaches(site) ? near : undefined;
  }

  reaches(probe: Probe): boolean {
    return this.nearOf(probe) !== undefined || this.whole?.reaches(probe.site) === true;
  }

  #sharedFileOf(probe: Probe): string | undefined {
    const near = this.nearOf(probe);
    const isQuick = near && near.trials.control.durationMs < MOST_SHARING_MS;
    return isQuick && this.question.probing.sharesStarts && probe.unit.file.faults.switches?.readsCopies
      ? near.file
      : undefined;
  }

  /** The first of some probes, as many as can be tried at once. */
  turnOf(probes: readonly Probe[]): Probe[] {
    let room = this.question.probing.atOnce * FAULTS_A_START;
    return probes.filter((probe, at) => {
      room -= this.#sharedFileOf(probe) ? 1 : FAULTS_A_START;
      return at === 0 || room >= 0;
    });
  }

  /** Tries some faults side by side, each on the fewest tests that reach it. */
  async tryFirst(probes: readonly Probe[]): Promise<Map<Probe, Fate>> {
    const planned = probes.flatMap((probe) => {
      const trials = this.nearOf(probe)?.trials ?? this.whole;
      return trials ? { probe, trials } : [];
    });
    const firsts = await this.lab.run(
      planned.map(({ probe, trials }) => ({ ...trials.specOf(probe.site), onlyFile: this.#sharedFileOf(probe) })),
    );
    const times = firsts.map(({ durationMs }) => durationMs);
    const total = times.reduce((sum, time) => sum + time, 0);
    this.#savedMs += total - Math.max(total / this.question.probing.atOnce, ...times);
    const fates = new Map<Probe, Fate>();
    for (const { probe, trials } of planned) fates.set(probe, await trials.fateOf(probe.site));
    return fates;
  }

  /** The same, and then on all the tests where one file did not notice. */
  async tryAll(probes: readonly Probe[]): Promise<Map<Probe, Fate>> {
    const fates = await this.tryFirst(probes);
    for (const [probe, { is }] of fates)
      if (is !== 'noticed' && this.nearOf(probe))
        fates.set(probe, await (this.whole ?? (await this.#captureWhole())).fateOf(probe.site));
    return fates;
  }

  /** The tests that have come to fail with no fault on. They notice nothing from now on. */
  async recheck(): Promise<Set<string>> {
    const unsteady = new Set<string>();
    for (const trials of this.#all)
      if (await trials.recheck()) for (const name of trials.unreliable) unsteady.add(name);
    for (const { unreliable } of this.#all) for (const name of unsteady) unreliable.add(name);
    return unsteady;
  }
}
