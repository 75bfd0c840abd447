import { posix } from 'node:path';
import { groupBy } from '../core/order.js';
import { namesWhere, totalOf } from '../evidence/test-run.js';
import type { Edit, TrialResult, TrialSpec } from '../experiments/trial.js';
import { FAULTS_A_START } from '../experiments/trial.js';
import { treeOf } from './trial-cache.js';

// A runner may take longer to start than to run a test file. So one start runs a copy of the file for each of several
// faults, one after another, and injected code reads the fault from the copy's name. The file itself goes last, as the control,
// and a copy with no fault shows that the tests do not depend on their file's name.

const LEAST_SHARING = 3;
const MARK = /gatewright-\d+-[a-z]+-/g;

const NO_FAULT = 'gatewright-999999999-none-';

const markOf = ({ fault }: TrialSpec) => `gatewright-${fault?.id}-${fault?.mode}-`;

/** The groups of trials that are worth one start. */
export function sharingGroups(specs: readonly TrialSpec[]): TrialSpec[][] {
  const sharing = specs.filter(({ onlyFile, fault, alone, repeat }) => onlyFile && fault && !alone && !repeat);
  return [...groupBy(sharing, treeOf).values()]
    .flatMap((all) => {
      const starts = Math.ceil(all.length / FAULTS_A_START);
      return Array.from({ length: starts }, (_, start) => all.filter((_, at) => at % starts === start));
    })
    .filter((group) => group.length >= LEAST_SHARING);
}

function copyFor(path: string, mark: string): Edit[] {
  const { dir, base } = posix.parse(path);
  const copy = (folder: string, name: string): Edit => ({
    kind: 'copy',
    path: posix.join(folder, mark + name),
    from: posix.join(folder, name),
  });
  const file = copy(dir, base);
  return [
    file,
    copy(posix.join(dir, '__snapshots__'), `${base}.snap`),
    // Runners take larger files first.
    { kind: 'append', path: posix.join(dir, mark + base), text: '\n\n' },
  ];
}

export function sharedSpec(group: readonly TrialSpec[]): TrialSpec {
  const { name = '', edits = [], timeoutMs = 0, risky, onlyFile } = group[0] ?? {};
  return {
    name: `${name}, and ${group.length - 1} more`,
    source: 'change',
    tests: 'change',
    risky,
    edits: [...edits, ...[NO_FAULT, ...group.map(markOf)].flatMap((mark) => copyFor(onlyFile ?? '', mark))],
    inTurn: onlyFile !== undefined,
    timeoutMs: timeoutMs * (1 + group.length / 4),
  };
}

/** The part of a run that has one mark, as if the file had run under its own name. The control has none. */
function partOf(run: TrialResult, mark: string): TrialResult {
  const isOurs = (text: string) => (text.match(MARK)?.[0] ?? '') === mark;
  const unmarked = <T>(value: T): T => JSON.parse(JSON.stringify(value).replace(MARK, ''));
  return {
    ...run,
    tests: new Map(unmarked([...run.tests].filter(([name]) => isOurs(name)))),
    notes: unmarked(run.notes.split('\n').filter(isOurs).join('\n')),
  };
}

/**
 * What each trial of a group gave. None counts unless the control passed after them all, since one may have left
 * something behind. A fault that the copy did not reach, or that switched itself off, needs a start of its own.
 */
export function resultsIn(run: TrialResult, group: readonly TrialSpec[]): Map<TrialSpec, TrialResult> {
  const control = partOf(run, '');
  const wentLast = control.notes.trim() !== '' && run.notes.trim().endsWith(control.notes.trim());
  const isClean = run.ending === 'ran' && run.fault === undefined && run.needs.length === 0;
  const results = new Map<TrialSpec, TrialResult>();
  const passes = (part: TrialResult) => totalOf(part, 'failed') === 0 && totalOf(part, 'passed') > 0;
  if (!isClean || !wentLast || !passes(control) || !passes(partOf(run, NO_FAULT))) return results;
  for (const spec of group) {
    const part = partOf(run, markOf(spec));
    const noted = part.notes.split('\n').map((line) => line.split(' ', 1)[0]);
    const isWhole = namesWhere(control, (_, name) => !part.tests.has(name)).length === 0;
    if (isWhole && noted.includes(String(spec.fault?.id)) && !noted.includes('endless'))
      results.set(spec, { ...part, durationMs: run.durationMs / group.length, wasRechecked: true });
  }
  return results;
}
