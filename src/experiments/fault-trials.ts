import { posix } from 'node:path';
import type { Site } from '../change/faults.js';
import { rewritten } from '../change/faults.js';
import type { Unit } from '../change/units.js';
import { groupBy } from '../core/order.js';
import { asCode, quote } from '../core/text.js';
import type { TestRun } from '../evidence/test-run.js';
import { isExitTest, isRed, namesWhere, outcomesOf, tallyIn, totalOf } from '../evidence/test-run.js';
import { digestOf } from '../integrity/digest.js';
import type { Mode } from '../languages/language.js';
import { describeDenied } from './needs.js';
import type { Edit, Lab, TrialResult, TrialSpec } from './trial.js';
import { patienceFor, RISKY_CONTROL, runOne } from './trial.js';

/** `noticed` names the tests that did. It is empty where the run never ended, or never got to its tests. */
export type Fate = { is: 'noticed'; by: string[] } | { is: 'refused'; why: string } | { is: 'survived' | 'void' };

/** `file` is the one test file that it was tried on. */
export function describeFault({ kind, text, other = '' }: Site, file?: string): string {
  const code = asCode(text);
  return {
    return: `Returning a wrong value in place of ${code} failed no test.`,
    condition: `Inverting the condition ${code} failed no test.`,
    drop: `Leaving out ${code} failed no test.`,
    value: `A wrong value in place of ${code} failed no test.`,
    fine: `With ${asCode(other)} in place of ${code}, no test${file ? ` of ${quote(file)}` : ''} fails.`,
  }[kind];
}

/** One rewritten tree that has every fault of a change, of which a trial switches on one at most. */
export class FaultTree {
  readonly #ids: Map<Site, number>;

  /** `setting` is the trial with no fault in it. */
  constructor(
    private readonly units: readonly Unit[],
    private readonly setting: TrialSpec = { ...RISKY_CONTROL, name: 'capture' },
  ) {
    const sites = new Set(units.flatMap(({ entry, sites }) => [entry, ...sites]));
    this.#ids = new Map([...sites].map((site, id) => [site, id]));
  }

  idOf(site: Site): number {
    return this.#ids.get(site) ?? -1;
  }

  /** With no fault on, this is the capture, which is also the control of every fault. A fault is written into the code unless it `isSwitched`. */
  spec(on?: { site: Site; mode: Mode }, isSwitched = !on): TrialSpec {
    const active = on && !isSwitched ? { id: this.idOf(on.site), mode: on.mode } : undefined;
    const edits = [...groupBy(this.units, ({ file }) => file)].flatMap(([file, units]): Edit[] => {
      const sites = [...new Set(units.flatMap(({ entry, sites }) => [entry, ...sites]))];
      const text = rewritten(
        file,
        sites.map((site) => [this.idOf(site), site] as const),
        active,
      );
      return text === file.text ? [] : [{ kind: 'write', path: file.path, text }];
    });
    const path = this.units.find(({ sites }) => on && sites.includes(on.site))?.file.path;
    const { name, edits: more = [] } = this.setting;
    return {
      ...this.setting,
      name: on ? `${name.replace('capture', 'probe')} ${path}:${on.site.line}` : name,
      edits: [...more, ...edits],
      isSwitched: isSwitched && this.units.some(({ file }) => file.faults.switches),
    };
  }
}

/** What injected code noted of the test files in which it ran, by a site's number or a word. */
export function notesOf({ notes }: TrialResult): Map<string, string> {
  const lines = groupBy(notes.split('\n').filter(Boolean), (line) => line.split(' ', 1)[0] ?? '');
  return new Map([...lines].map(([key, those]) => [key, those.join('\n')]));
}

function firstModeOf({ kind, variants }: Site, forValues: Mode): Mode {
  if (variants > 0) return 0;
  return kind === 'return' || kind === 'value' ? forValues : 'on';
}

/** Runs faults, and tells whether a test noticed each. */
export class FaultTrials {
  spentMs = 0;
  /** Tests that fail without any fault, at least at times. */
  readonly unreliable: Set<string>;
  readonly #notes: ReadonlyMap<string, string>;
  readonly #outcomes: string;
  #hasFreshNotice = false;

  constructor(
    private readonly tree: FaultTree,
    readonly control: TrialResult,
    private readonly lab: Lab,
    flaky: ReadonlySet<string>,
  ) {
    this.unreliable = new Set(flaky);
    this.#notes = notesOf(control);
    this.#outcomes = digestOf(outcomesOf(control));
  }

  /** In compiled code, and where injected code can write nothing, as in a browser, reach is unknown. */
  #isBlindAt({ variants }: Site): boolean {
    return variants > 0 || this.control.notes === '';
  }

  reaches(site: Site): boolean {
    return this.#isBlindAt(site) || this.#notes.has(String(this.tree.idOf(site)));
  }

  specOf(site: Site, mode = firstModeOf(site, 'distant')): TrialSpec {
    // A run that stops at a failure which is there anyway would never get to the fault.
    const bail = !isRed(this.control) && this.unreliable.size === 0;
    const fault = { id: this.tree.idOf(site), mode, against: this.#outcomes };
    const spec = this.tree.spec({ site, mode }, !this.#isBlindAt(site));
    return { ...spec, fault, bail, timeoutMs: patienceFor(this.control) };
  }

  /** The tests that fail with the fault, and pass without it. A file that stops loading stands for its tests. */
  #failingIn(run: TrialResult): string[] {
    return namesWhere(run, ({ failed, failure }, name) => {
      const usual = tallyIn(this.control, name);
      return (
        failed > usual.failed &&
        (usual.passed > 0 || failure?.isSuite) &&
        !this.unreliable.has(name) &&
        !run.stopped.includes(name)
      );
    });
  }

  #breaks(run: TestRun): boolean {
    const isCutShort = run.fault !== undefined && totalOf(run, 'passed') < totalOf(this.control, 'passed');
    return run.ending === 'timed-out' || (isCutShort && run.ending !== 'not-built' && this.control.fault === undefined);
  }

  #didNotCompile(run: TrialResult): boolean {
    const failures = this.#failingIn(run).map((name) => ({ name, ...tallyIn(run, name).failure }));
    const ofBuilds = failures.filter(
      ({ name, isSuite, message = '' }) => isSuite || (isExitTest(name) && /\berror\b|build failed/i.test(message)),
    );
    return (
      run.ending !== 'timed-out' &&
      ofBuilds.length === failures.length &&
      (ofBuilds.length > 0 || run.fault !== undefined)
    );
  }

  async #fateIn(site: Site, mode: Mode, first: TrialResult): Promise<[Fate, TrialResult]> {
    const reachIn = (run: TrialResult) => notesOf(run).get(String(this.tree.idOf(site)));
    const reachers = (run: TrialResult) =>
      this.#failingIn(run).filter((name) => {
        const { file, failure } = tallyIn(run, name);
        const path = file ?? failure?.place?.replace(/:\d+$/, '');
        return path !== undefined && reachIn(run)?.includes(posix.basename(path));
      });
    const isReached = (run: TrialResult) => this.#isBlindAt(site) || reachIn(run) !== undefined;
    const failing = this.#failingIn(first);
    if (site.variants > 0 && this.#didNotCompile(first)) return [{ is: 'void' }, first];
    if (failing.length === 0 && first.stopped.some((name) => !this.control.stopped.includes(name))) {
      // The run may have stopped there, before the test that would notice.
      const whole = await runOne(this.lab, { ...this.specOf(site, mode), bail: false });
      const by = this.#failingIn(whole);
      return [by.length > 0 ? { is: 'noticed', by } : { is: 'refused', why: describeDenied(first).join(' ') }, whole];
    }
    if (failing.length === 0 && !this.#breaks(first))
      return [{ is: isReached(first) && first.ending === 'ran' ? 'survived' : 'void' }, first];
    const hangs = first.ending === 'timed-out' && reachIn(first) !== undefined;
    if (!first.wasCrowded && (hangs || reachers(first).length > 0))
      return [{ is: 'noticed', by: reachers(first) }, first];

    // The time may have gone on a build from nothing, which a run with no fault gets out of the way.
    if (first.ending === 'timed-out' && this.control.cached) await this.#controlAgain();
    // The failure may have had another cause, so it must come again with nothing running beside it.
    const again = await runOne(this.lab, { ...this.specOf(site, mode), alone: true });
    this.spentMs += again.durationMs;
    if (first.ending === 'timed-out' && again.ending !== 'timed-out') return this.#fateIn(site, mode, again);
    const by = failing.length > 0 ? this.#failingIn(again) : reachers(again);
    if (!isReached(again)) return [{ is: 'void' }, again];
    if (by.length > 0 || (this.#breaks(first) && this.#breaks(again))) return [{ is: 'noticed', by }, again];
    return [{ is: again.ending === 'ran' ? 'survived' : 'void' }, again];
  }

  /** A fault that does not compile gives way to the next. A value may be used only for whether it is there, so it is also made empty. */
  #nextMode(site: Site, tried: Mode, { is }: Fate, run: TrialResult): Mode | undefined {
    if (typeof tried === 'number') return is === 'void' && tried + 1 < site.variants ? tried + 1 : undefined;
    if (tried !== 'distant' || is !== 'survived') return undefined;
    if (!this.#isBlindAt(site) && !notesOf(run).has('altered')) return 'skip';
    return site.kind === 'value' ? 'empty' : undefined;
  }

  async #failsEachTime(spec: TrialSpec, times: number): Promise<boolean> {
    for (let repeat = 1; repeat <= times; repeat++) {
      const run = await runOne(this.lab, { ...spec, repeat });
      this.spentMs += run.durationMs;
      if (this.#failingIn(run).length === 0) return false;
    }
    return true;
  }

  async #settle(site: Site, mode: Mode, repeats: number): Promise<Fate> {
    const first = await runOne(this.lab, this.specOf(site, mode));
    this.spentMs += first.durationMs;
    const [fate, run] = await this.#fateIn(site, mode, first);
    if (fate.is === 'noticed' && fate.by.length > 0 && !(await this.#failsEachTime(this.specOf(site, mode), repeats)))
      return { is: 'survived' };
    this.#hasFreshNotice ||= fate.is === 'noticed' && !run.cached && !run.wasRechecked;
    // A plain value that is only ever nothing has no wrong one.
    if (mode === 'skip' && fate.is === 'survived' && !site.text.includes('(')) return { is: 'void' };
    const next = this.#nextMode(site, mode, fate, run);
    return next === undefined ? fate : this.#settle(site, next, repeats);
  }

  /** With `repeats`, a test must fail that many times more to have noticed it. */
  fateOf(site: Site, forValues: 'distant' | 'near' = 'distant', repeats = 0): Promise<Fate> {
    return this.#settle(site, firstModeOf(site, forValues), repeats);
  }

  #controlAgain(): Promise<TrialResult> {
    return runOne(this.lab, { ...this.tree.spec(), name: 'capture again', repeat: 1 });
  }

  /** Runs the control once more, and tells whether a test has come to fail by itself, as at a rate limit. That one noticed nothing. */
  async recheck(): Promise<boolean> {
    if (!this.#hasFreshNotice) return false;
    const failing = this.#failingIn(await this.#controlAgain());
    for (const name of failing) this.unreliable.add(name);
    return failing.length > 0;
  }
}
