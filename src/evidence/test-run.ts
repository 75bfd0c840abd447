export interface FailureText {
  message: string;
  /** The same in its own lines, if it has a diff. */
  lines?: string[] | undefined;
  /** `file:line`. */
  place?: string | undefined;
}

/** What the cases of one name did in one run. Namesakes are counted, never merged. */
export interface Tally {
  passed: number;
  failed: number;
  skipped: number;
  /** The runner itself had to try one of them again. */
  flaky?: boolean;
  /** As far as the report says. */
  file?: string;
  durationMs?: number;
  /** The first failure. A suite stands for a file or package whose tests did not run. One that `isPrinted` has its text from the command's output. */
  failure?: FailureText & { name: string; isSuite: boolean; isPrinted?: boolean };
}

/** One run of the policy's test commands, on any tree. */
export interface TestRun {
  tests: ReadonlyMap<string, Tally>;
  /** Why it gave no results, or not all of them. */
  fault?: string | undefined;
  ending: 'ran' | 'not-built' | 'timed-out' | 'no-results';
}

const NONE: Tally = { passed: 0, failed: 0, skipped: 0 };

export const tallyIn = (run: TestRun, name: string): Tally => run.tests.get(name) ?? NONE;

export const ranOf = ({ passed, failed }: Tally): number => passed + failed;

export const namesWhere = (run: TestRun, meets: (tally: Tally, name: string) => unknown): string[] =>
  [...run.tests].filter(([name, tally]) => meets(tally, name)).map(([name]) => name);

export function totalOf(run: TestRun, count: 'passed' | 'failed' | 'skipped'): number {
  let total = 0;
  for (const tally of run.tests.values()) total += tally[count];
  return total;
}

export const isRed = (run: TestRun): boolean => run.fault !== undefined || totalOf(run, 'failed') > 0;

/** Why some of a run's tests never ran: a suite that did not load, or a fault of the whole run. */
export const loadFailureIn = (run: TestRun): FailureText | undefined =>
  [...run.tests.values()].find(({ failure }) => failure?.isSuite)?.failure ??
  (run.fault === undefined ? undefined : { message: run.fault });

/** The names whose outcome differs between two runs of one tree. */
export function flakyBetween(first: TestRun, second: TestRun): string[] {
  return namesWhere(first, (tally, name) => {
    const other = tallyIn(second, name);
    return ranOf(other) > 0 && ranOf(tally) > 0 && other.failed !== tally.failed;
  });
}

/** A test command that writes no report is one test. */
export const exitTestOf = (command: string): string => `the command ${command}`;

export const isExitTest = (name: string): boolean => /^the command [\w.:-]+$/.test(name);

/** What each test did, and nothing that differs between two equal runs. */
export const outcomesOf = ({ tests, ending }: TestRun): string[] =>
  [ending, ...[...tests].map(([name, { passed, failed, skipped }]) => `${passed} ${failed} ${skipped} ${name}`)].sort();
