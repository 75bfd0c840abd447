import { fnmatcher } from '../../change-audit/fnmatch.js';
import { refuse } from '../../core/errors.js';
import { LIMITS } from '../../core/limits.js';
import { digestOfBytes, hexOf } from '../../integrity/digest.js';
import type { Counts } from '../counts.js';
import { addCounts } from '../counts.js';
import { steadyName } from '../noise.js';
import { NO_SECRETS, type Redactor } from '../secrets.js';
import type { FailureText, Tally } from '../test-run.js';
import { ranOf } from '../test-run.js';

export type TestStatus = 'passed' | 'failed' | 'errored' | 'skipped';

export interface TestCase {
  name: string;
  status: TestStatus;
  flaky?: boolean;
  /** It stands for a file or package whose tests did not run. */
  isSuite?: boolean;
  /** As far as the report says. */
  file?: string | undefined;
  durationMs?: number | undefined;
  failure?: (() => FailureText) | undefined;
}

/** Messages are kept for this many failures. The rest are counted and named. */
const MESSAGES_KEPT = 2_000;

const noTests = () => ({ total: 0, passed: 0, failed: 0, errored: 0, skipped: 0, flaky: 0 });

interface Counted extends Tally {
  /** The report that last had the name, and how many cases of it that report has had. */
  report: number;
  inReport: number;
  /** The most cases of the name in one report. */
  most: number;
}

/** Cases are counted one by one, and paired with another run by name. */
export class TestTable {
  readonly named = new Map<string, Counted>();
  readonly totals: Counts = noTests();
  #report = 0;
  #messages = 0;
  #redactor = NO_SECRETS;
  /** The tests of one file share one copy of its name. */
  #lastFile = '';
  #lastFailed: Counted | undefined;
  #counts = noTests();

  beginFile(redactor: Redactor): void {
    this.#redactor = redactor;
  }

  add({ name: written, status, flaky, isSuite, file, durationMs, failure }: TestCase): void {
    const name = boundedName(this.#redactor.name(written));
    this.#counts.total++;
    this.#counts[status]++;
    if (flaky) this.#counts.flaky++;
    const test = this.#tallyOf(name);
    // pytest lists a failed test a second time if its teardown fails too.
    const isTeardown = status === 'errored' && this.#lastFailed === test;
    this.#lastFailed = status === 'failed' ? test : undefined;
    if (isTeardown) return;
    test.inReport = test.report === this.#report ? test.inReport + 1 : 1;
    test.report = this.#report;
    test.most = Math.max(test.most, test.inReport);
    test[status === 'errored' ? 'failed' : status]++;
    if (flaky) test.flaky = true;
    if (file && file !== this.#lastFile) this.#lastFile = copyOf(file);
    if (file) test.file ??= this.#lastFile;
    if (durationMs) test.durationMs = (test.durationMs ?? 0) + durationMs;
    if (status === 'passed' || status === 'skipped' || test.failure) return;
    const text = this.#messages++ < MESSAGES_KEPT ? failure?.() : undefined;
    test.failure = {
      name: copyOf(name),
      isSuite: isSuite === true,
      message: copyOf(this.#redactor.text(text?.message ?? '')),
      place: text?.place && copyOf(text.place),
      ...(text?.lines && { lines: this.#redactor.text(text.lines.join('\n')).split('\n').map(copyOf) }),
    };
  }

  #tallyOf(name: string): Counted {
    const key = steadyName(name);
    const known = this.named.get(key);
    if (known) return known;
    if (this.named.size >= LIMITS.items) refuse('too-large', `The evidence has more than ${LIMITS.items} tests.`);
    const test = { passed: 0, failed: 0, skipped: 0, report: -1, inReport: 0, most: 0 };
    this.named.set(copyOf(key), test);
    return test;
  }

  endFile(): Counts {
    const counts = this.#counts;
    addCounts(this.totals, counts);
    this.#counts = noTests();
    this.#report++;
    return counts;
  }

  /** Each name that ran less often in the candidate than in this baseline, by whether it is now skipped or gone. */
  lostIn(candidate: TestTable): { missing: string[]; skipped: string[] } {
    const lost = { missing: [] as string[], skipped: [] as string[] };
    for (const [name, before] of this.named) {
      const now = candidate.named.get(name);
      if (now && ranOf(now) >= ranOf(before)) continue;
      lost[now?.skipped ? 'skipped' : 'missing'].push(name);
    }
    return lost;
  }
}

/** Shards and matrix jobs each skip what another runs, so a skip counts only where too few cases ran. */
export const isWhollyRun = (test: Counted): boolean => ranOf(test) >= test.most;

/** Runners put whole parameters into a name, so one that is too long is shortened and not refused. */
const boundedName = (name: string) =>
  name.length <= LIMITS.idLength
    ? name
    : `${name.slice(0, 200)}… #${hexOf(digestOfBytes(steadyName(name))).slice(0, 9)}`;

/** Text that was sliced from a file would keep all of that file in memory. */
const copyOf = (text: string) => Buffer.from(text).toString();

/** A test's name from its suites, class and title, without the parts that another already contains. */
export function testName(parts: readonly (string | undefined)[]): string {
  const kept = parts.map((part) => part?.trim() ?? '').filter((part) => part !== '');
  return kept.filter((part, at) => !kept[at + 1]?.startsWith(part)).join(' > ');
}

/** A glob selects a test by its full name, or by what follows any of its suites. */
export const testSelector = (glob: string): ((name: string) => boolean) =>
  fnmatcher([steadyName(glob), `* > ${steadyName(glob)}`]);

/** A run's tests by whether every case of the name ran and passed. */
export interface TestNames {
  passed: string[];
  others: string[];
}

export function testNamesOf({ named }: TestTable): TestNames {
  const names: TestNames = { passed: [], others: [] };
  for (const [name, test] of named) names[test.failed === 0 && isWhollyRun(test) ? 'passed' : 'others'].push(name);
  return names;
}
