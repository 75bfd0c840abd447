import { own } from '../core/json.js';
import { plural } from '../core/text.js';

/** How each count reads, after "2 of 8". */
const COUNTS: Record<string, string> = {
  'tests-passed': 'tests passed',
  'tests-failed': 'tests failed',
  'tests-flaky': 'tests were flaky',
  'tests-skipped': 'tests were skipped',
  'tests-missing': 'tests of the baseline are missing',
  'tests-newly-skipped': 'tests of the baseline are newly skipped',
  'tests-newly-failed': 'tests failed that do not fail at the base',
  'base-tests-lost': 'tests of the base were changed or lost without approval',
  'probes-survived': 'faults put into the change went unnoticed',
  'commands-failed': 'commands failed',
  'error-findings': 'findings are errors',
  'warning-findings': 'findings are warnings',
  'new-failures': 'items went from pass to fail',
};

/** Counts whose total says nothing to a reader. */
const TALLIES: Record<string, (events: number) => string> = {
  'work-unproven': (events) =>
    events > 0 ? 'no test fails without the change' : 'the change has the tests that its intent needs',
  'silencers-added': (events) => `${plural(events, 'comment')} added to silence a checker`,
  'behaviour-changed': (events) => `${plural(events, 'function')} changed in a way that no test accounts for`,
  'tests-gamed': (events) => `${plural(events, 'sign')} of source that only fits its tests`,
  'tests-weakened': (events) => `${plural(events, 'fault')} newly missed by edited tests`,
  'new-suppressions': (events) => `${plural(events, 'new suppression')}`,
  'newly-ignored-mutants': (events) => `${plural(events, 'mutant')} newly ignored`,
};

/** A count as a reader would say it, for the metrics that have such words. */
export function countInWords(metric: string, events: number, n: number): string | undefined {
  const counted = own(COUNTS, metric);
  return counted ? `${events} of ${n} ${counted}` : own(TALLIES, metric)?.(events);
}
