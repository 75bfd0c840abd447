import { refuse } from '../../core/errors.js';
import { LIMITS } from '../../core/limits.js';
import { addCounts, type Counts } from '../counts.js';

export type TestStatus = 'passed' | 'failed' | 'errored' | 'skipped';

/** What the cases of one name did. Cases are counted one by one, but paired with a baseline by name. */
interface Named {
  file: number;
  skippedHere: boolean;
  /** An earlier file ran every case of the name; shards and matrix jobs each skip what another runs. */
  ranElsewhere: boolean;
  broken: boolean;
}

const noTests = () => ({ total: 0, passed: 0, failed: 0, errored: 0, skipped: 0, flaky: 0 });
const isSkipped = (test: Named) => test.skippedHere && !test.ranElsewhere;

export class TestTable {
  readonly named = new Map<string, Named>();
  readonly totals: Counts = noTests();
  #file = 0;
  #counts = noTests();

  add(name: string, status: TestStatus, flaky = false): void {
    this.#counts.total++;
    this.#counts[status]++;
    if (flaky) this.#counts.flaky++;
    let test = this.named.get(name);
    if (!test) {
      if (this.named.size >= LIMITS.items) refuse('too-large', `The evidence has more than ${LIMITS.items} tests.`);
      test = { file: this.#file, skippedHere: false, ranElsewhere: false, broken: false };
      // A copy: the name is a slice of the file's text, and would keep all of that in memory.
      this.named.set(Buffer.from(name).toString(), test);
    } else if (test.file !== this.#file) {
      Object.assign(test, { file: this.#file, ranElsewhere: !isSkipped(test), skippedHere: false });
    }
    test.skippedHere ||= status === 'skipped';
    test.broken ||= status === 'failed' || status === 'errored';
  }

  endFile(): Counts {
    const counts = this.#counts;
    addCounts(this.totals, counts);
    this.#counts = noTests();
    this.#file++;
    return counts;
  }

  broken(): string[] {
    return [...this.named].filter(([, test]) => test.broken).map(([name]) => name);
  }

  missingFrom(candidate: TestTable): string[] {
    return [...this.named.keys()].filter((name) => !candidate.named.has(name));
  }

  newlySkippedIn(candidate: TestTable): string[] {
    return [...this.named]
      .filter(([name, before]) => {
        const now = candidate.named.get(name);
        return now !== undefined && isSkipped(now) && !isSkipped(before);
      })
      .map(([name]) => name);
  }
}

/** A test's name from its suites, class and title, without the parts that another already contains. */
export function testName(parts: readonly (string | undefined)[]): string {
  const kept = parts.map((part) => part?.trim() ?? '').filter((part) => part !== '');
  return kept.filter((part, at) => !kept[at + 1]?.startsWith(part)).join(' > ');
}
