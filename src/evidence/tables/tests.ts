import { fnmatcher } from '../../change-audit/fnmatch.js';
import { refuse } from '../../core/errors.js';
import { LIMITS } from '../../core/limits.js';
import type { FailureText, Tally } from '../../experiments/test-run.js';
import { ranOf } from '../../experiments/test-run.js';
import type { Counts } from '../counts.js';
import { addCounts } from '../counts.js';

export type TestStatus = 'passed' | 'failed' | 'errored' | 'skipped';

export interface TestCase {
  name: string;
  status: TestStatus;
  flaky?: boolean;
  /** It stands for a file or package whose tests did not run. */
  isSuite?: boolean;
  failure?: (() => FailureText) | undefined;
}

/** Parts of a name that differ between two runs of the same test: times, addresses, hashes and temporary folders. */
const VOLATILE =
  /\d{4}-\d\d-\d\d[T _]\d\d[:.-]\d\d[:.-]\d\d(?:[.,]\d+)?(?:Z|[+-]\d\d:?\d\d)?|\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b|0x[0-9a-f]{6,}|(?<=@)[0-9a-f]{6,8}\b|(?<![0-9a-z])(?:\d{10,}|(?=[a-f]*\d)[0-9a-f]{12,})(?![0-9a-z])|\/(?:tmp|var\/folders)\/[\w./-]+/gi;

export const steadyText = (text: string): string => (/\d|\/tmp\//.test(text) ? text.replace(VOLATILE, '…') : text);

/** Messages are kept for this many failures. The rest are counted and named. */
const MESSAGES_KEPT = 2_000;

const noTests = () => ({ total: 0, passed: 0, failed: 0, errored: 0, skipped: 0, flaky: 0 });

interface Counted extends Tally {
  /** The file that last had the name, and how many cases of it that file has had. */
  file: number;
  inFile: number;
  /** The most cases of the name in one file. */
  most: number;
}

/** Cases are counted one by one, and paired with another run by name. */
export class TestTable {
  readonly named = new Map<string, Counted>();
  readonly totals: Counts = noTests();
  #file = 0;
  #messages = 0;
  #lastFailed: Counted | undefined;
  #counts = noTests();

  add({ name, status, flaky, isSuite, failure }: TestCase): void {
    this.#counts.total++;
    this.#counts[status]++;
    if (flaky) this.#counts.flaky++;
    const test = this.#tallyOf(name);
    // pytest lists a failed test a second time if its teardown fails too.
    const isTeardown = status === 'errored' && this.#lastFailed === test;
    this.#lastFailed = status === 'failed' ? test : undefined;
    if (isTeardown) return;
    test.inFile = test.file === this.#file ? test.inFile + 1 : 1;
    test.file = this.#file;
    test.most = Math.max(test.most, test.inFile);
    test[status === 'errored' ? 'failed' : status]++;
    if (flaky) test.flaky = true;
    if (status === 'passed' || status === 'skipped' || test.failure) return;
    const text = this.#messages++ < MESSAGES_KEPT ? failure?.() : undefined;
    test.failure = {
      name: copyOf(name),
      isSuite: isSuite === true,
      message: copyOf(text?.message ?? ''),
      place: text?.place && copyOf(text.place),
    };
  }

  #tallyOf(name: string): Counted {
    const key = steadyText(name);
    const known = this.named.get(key);
    if (known) return known;
    if (this.named.size >= LIMITS.items) refuse('too-large', `The evidence has more than ${LIMITS.items} tests.`);
    const test = { passed: 0, failed: 0, skipped: 0, file: -1, inFile: 0, most: 0 };
    this.named.set(copyOf(key), test);
    return test;
  }

  endFile(): Counts {
    const counts = this.#counts;
    addCounts(this.totals, counts);
    this.#counts = noTests();
    this.#file++;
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

/** Text that was sliced from a file would keep all of that file in memory. */
const copyOf = (text: string) => Buffer.from(text).toString();

/** A test's name from its suites, class and title, without the parts that another already contains. */
export function testName(parts: readonly (string | undefined)[]): string {
  const kept = parts.map((part) => part?.trim() ?? '').filter((part) => part !== '');
  return kept.filter((part, at) => !kept[at + 1]?.startsWith(part)).join(' > ');
}

/** A glob selects a test by its full name, or by what follows any of its suites. */
export const testSelector = (glob: string): ((name: string) => boolean) =>
  fnmatcher([steadyText(glob), `* > ${steadyText(glob)}`]);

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
