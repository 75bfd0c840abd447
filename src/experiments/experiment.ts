import type { FileDiff } from '../change/file-diff.js';
import type { Sides } from '../change/sides.js';
import type { ChangedUnits } from '../change/units.js';
import type { ProjectFiles } from '../core/files/project.js';
import type { UnconfinedChoice } from '../policy/grants.js';
import type { Intent } from '../policy/intent.js';
import type { Approvals } from '../verdict/approvals.js';
import type { Details, Item } from '../verdict/details.js';
import { itemGrants } from '../verdict/details.js';
import { type Finding, finding } from '../verdict/finding.js';
import type { ExperimentFacts } from '../verdict/rules/experiments.js';
import type { Lab, TrialResult } from './trial.js';

/** One of several machines that share the probes of a change. They count from 1. */
export interface Shard {
  index: number;
  count: number;
}

/** All that experiments know of a change before they run a trial. */
export interface Question {
  /** Undefined until fail-before derives it, unless it was stated. */
  intent: Intent | undefined;
  /** The metrics that gates read, as far as they apply to this change. */
  wanted: ReadonlySet<string>;
  /** False where only the hidden tests are to be run. */
  comparesWithBase: boolean;
  /** The commands whose outputs on the base serve as baselines. */
  baselines: readonly string[];
  /** The digest of the source. */
  version: string;
  sides: Sides;
  /** Of the changed files that are code, and of those that set checkers up. */
  diffs: Record<'source' | 'tests' | 'settings', readonly FileDiff[]>;
  /** The base's files by side, and a digest of its test side. */
  baseFiles: { source: readonly string[]; tests: readonly string[]; version: string };
  /** The change's files by side. */
  files: { source: readonly string[]; tests: readonly string[]; read: ProjectFiles['read'] };
  /** The change's own run, in the workspace. */
  own: TrialResult;
  /** Changed files that were written during that run, and so may have been other code for a while. */
  touched: readonly string[];
  code: ChangedUnits;
  /** The commit that the change exactly undoes, if there is one. */
  reverts?: string | undefined;
  /** Changed files of Git LFS whose version at the base this clone lacks. */
  unfetched: readonly string[];
  /** A manifest or lock file whose change may have altered what is installed. */
  changedManifest: string | undefined;
  /** What a changed manifest asks for and the tests did not have. */
  uninstalled: readonly Item[];
  /** The test-side files as the branch's last PROMOTE had them, where the change has edited them since. */
  promotedTests: readonly { path: string; text: string }[];
  /** The folder of each test command. */
  commandFolders: readonly (string | undefined)[];
  /** Every test command gives each of its files a process or a context of its own. */
  isolatesFiles: boolean;
  /** With `sharesStarts`, the runner can try several faults in one start. */
  probing: { most: number; seconds: number; atOnce: number; sharesStarts?: boolean; shard?: Shard | undefined };
  /** `replaced` names the change's files that a hidden one takes the place of. */
  hiddenTests?: { digest: string; replaced: readonly string[] } | undefined;
  /** Whether risky trials may run. That is undecided where nothing can confine them, and the operator has not chosen. */
  risky: UnconfinedChoice | 'undecided';
  approvals: Approvals;
  /** The tests that earlier experiments found to be flaky. */
  flaky: ReadonlySet<string>;
  /** The items and details of their answers. */
  found: Readonly<Record<string, readonly Item[] | undefined>>;
  /** The differences in behaviour that earlier verdicts on this branch held. */
  heldBefore: readonly Item[];
}

/** What any answer may tell besides its kind. */
export interface Remarks {
  details?: Details;
  warnings?: string[];
  /** What it could not try here, and why. */
  gaps?: readonly string[];
  /** What the change is, where nobody said. */
  intent?: Intent;
  flaky?: readonly string[];
  /** The base's trial, and what it says of the tests that fail in the change's own run, by their names. */
  base?: { run: TrialResult; notes: ReadonlyMap<string, string> };
}

export interface Measurement extends Remarks {
  /** What it found, by the finding that each raises, approved or not. */
  items?: ExperimentFacts['items'];
  /** How many things it tried. */
  n?: number;
  /** The agent has something to mend before the experiments that follow can show anything. */
  stops?: boolean;
  /** A test came to fail by itself while it ran, so its trials must not be used again. */
  isUnsteady?: boolean;
  /** How many of the change's failures the base has too. */
  excusedFailures?: number | undefined;
  probes?: { tried: number; noticed: number; untried: number };
  /** Counts of calls. Those that were `skipped` are tests' own. */
  comparison?: { calls: number; ofTests: number; differing: number; skipped: number };
  hidden?: { failed: number; total: number };
}

export type Answer =
  | ({ kind: 'measured' } & Measurement)
  | ({ kind: 'not-applicable'; reason: string } & Remarks)
  | ({ kind: 'inconclusive'; finding: Finding } & Remarks);

export type Experiment = (question: Question, lab: Lab) => Promise<Answer>;

/** It ran, and its control held. */
export const measured = (measurement: Measurement): Answer => ({ kind: 'measured', ...measurement });

/** There was nothing to try. */
export const notApplicable = (reason: string, remarks: Remarks = {}): Answer => ({
  kind: 'not-applicable',
  reason,
  ...remarks,
});

/** There was something to try, and we cannot try it here. The reply lists the reason. */
export const notChecked = (reason: string, remarks: Remarks = {}): Answer =>
  notApplicable(reason, { ...remarks, gaps: [reason] });

/** It should have worked here, and did not. The finding gives the cause and the remedy. */
export const inconclusive = (cause: Finding, remarks: Remarks = {}): Answer => ({
  kind: 'inconclusive',
  finding: cause,
  ...remarks,
});

/** The answer of an experiment that needs a risky trial, where none may run. */
export function withoutRisk({ risky }: Pick<Question, 'risky'>, what: string): Answer | undefined {
  if (risky === 'undecided') return inconclusive(finding('trials-unconfined', undefined));
  return risky === 'skip'
    ? notChecked(`${what}: this machine cannot confine trials, and its operator leaves them out.`)
    : undefined;
}

export const unapproved = (approvals: Approvals, code: string, items: readonly Item[]): Item[] =>
  items.filter((item) => !itemGrants({ code }, [item]).every((grant) => approvals.cover(grant)));
