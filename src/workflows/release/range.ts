import { isProse } from '../../change/code-files.js';
import { refuse } from '../../core/errors.js';
import type { Change } from '../../core/files/change.js';
import { dig } from '../../core/json.js';
import { quote } from '../../core/text.js';
import { idOfEntry } from '../../host/git/content-id.js';
import type { Git } from '../../host/git/git.js';
import type { Step } from '../../host/git/history.js';
import { digestOf } from '../../integrity/digest.js';
import { POLICY_FILE } from '../../policy/policy.js';
import { CHANGED_FILES } from '../../verdict/details.js';
import type { Evaluation } from '../../verdict/evaluation.js';
import { shortfallIn } from '../../verdict/standing.js';
import { allVerdicts } from '../../workspace/history.js';
import { recordsOf, storedRecord } from '../../workspace/records.js';
import { detailsOf } from '../../workspace/stored/details.js';
import type { Workspace } from '../../workspace/workspace.js';
import type { Checkout } from '../verify/genuine.js';
import { checkedEvaluation } from '../verify/genuine.js';

// What was merged since the last release, and which of it has a verdict.

export interface Start {
  commit: string;
  /** The tag or the caller's word for it. */
  name: string;
  /** The usual start, if the caller's start leaves out commits that came after it and were never released. */
  skips?: string | undefined;
}

export interface Merged {
  commits: number;
  verdicts: { digest: string; evaluation: Evaluation }[];
  /** The commits that no verdict covers, the oldest first. */
  unjudged: Step[];
  /** The commit before each stretch of those that changes more than prose, the oldest first. */
  stretches: string[];
  /** The verdicts of merged changes that failed a gate, and never promoted. */
  held: { digest: string; evaluation: Evaluation }[];
}

/** A change that was rebased onto the branch may be this many commits of it. */
const LONGEST_CHANGE = 50;
const VERDICTS_SEARCHED = 5_000;

/** For each commit that has a release record, whether one promotes. */
async function releasedCommits(workspace: Workspace): Promise<Map<unknown, boolean>> {
  const released = new Map<unknown, boolean>();
  for await (const { body } of recordsOf(workspace, 'release')) {
    const head = dig(body, 'context', 'head');
    released.set(head, released.get(head) === true || body.decision === 'PROMOTE');
  }
  return released;
}

/** The caller's start, or else the last version tag whose release was not held, or else the commit that brought the policy. */
export async function startOf(
  workspace: Workspace,
  git: Git,
  head: string,
  since: string | undefined,
): Promise<Start | undefined> {
  const released = await releasedCommits(workspace);
  const tag = (await git.history.versionTagsBefore(head)).find(({ commit }) => released.get(commit) !== false);
  const first = tag || git.isShallow() ? undefined : await git.history.firstWith(POLICY_FILE);
  const usual = first === undefined ? tag : { commit: first, name: 'the first policy' };
  if (since === undefined) return usual;
  const commit = await git.commit(since);
  if (!commit || commit === head || (await git.mergeBase(commit, head)) !== commit)
    return refuse(
      'arguments-invalid',
      `"since" must be a tag or a commit before this one, and ${quote(since)} is not.`,
    );
  const isLate = usual && (await git.mergeBase(commit, usual.commit)) !== commit && !released.get(commit);
  return { commit, name: since, skips: isLate ? usual.name : undefined };
}

const printOf = (files: readonly (readonly [path: string, id: string | undefined])[]) =>
  digestOf(files.map(([path, id = 'absent']) => `${id} ${path}`).sort());

/** The store's verdicts by the files that each left changed: the PROMOTEs, and then the others from the newest. */
async function verdictsIn(workspace: Workspace): Promise<Map<string, string[]>> {
  const verdicts = new Map<string, string[]>();
  let searched = 0;
  for await (const { decision, report } of allVerdicts(workspace)) {
    if (++searched > VERDICTS_SEARCHED) break;
    const files = (await detailsOf(workspace, report))[CHANGED_FILES];
    if (!files) continue;
    const print = printOf(files.map(({ name, version }) => [name, version]));
    const others = verdicts.get(print) ?? [];
    verdicts.set(print, decision === 'PROMOTE' ? [report, ...others] : [...others, report]);
  }
  return verdicts;
}

/** One of some reports that judged these very changes, and still counts. */
async function verdictOn(checkout: Checkout, git: Git, changes: readonly Change[], reports: readonly string[]) {
  for (const digest of reports) {
    const record = await storedRecord(checkout.workspace, digest, ['evaluation']);
    const { evaluation, shortfalls = [] } = record ? await checkedEvaluation(checkout, record) : {};
    const base = evaluation?.context.base && (await git.commit(evaluation.context.base));
    if (
      !evaluation ||
      !base ||
      evaluation.change?.count !== changes.length ||
      shortfallIn(shortfalls, 'floors', 'rules')
    )
      continue;
    const tree = await git.tree(base);
    if (changes.every(({ path, before }) => [tree.get(path) ?? []].flat().map(idOfEntry)[0] === before))
      return { digest, evaluation };
  }
  return undefined;
}

/** A verdict is matched by the content of its change, so it is found after a merge, a squash or a rebase. */
export async function mergedSince(checkout: Checkout, git: Git, since: string, until: string): Promise<Merged> {
  const steps = await git.history.stepsBetween(since, until);
  const known = await verdictsIn(checkout.workspace);
  const merged: Merged = { commits: steps.length, verdicts: [], unjudged: [], stretches: [], held: [] };
  let isInStretch = false;
  while (steps.length > 0) {
    const together = new Map<string, Change>();
    let taken = 0;
    for (const [at, step] of steps.slice(-LONGEST_CHANGE).reverse().entries()) {
      for (const change of step.changes.filter(({ path }) => !checkout.source.isGenerated(path)))
        together.set(change.path, { ...(together.get(change.path) ?? change), before: change.before });
      const changes = [...together.values()].filter(({ before, after }) => before !== after);
      const reports = known.get(printOf(changes.map(({ path, after }) => [path, after]))) ?? [];
      const verdict = await verdictOn(checkout, git, changes, reports);
      const hasPromoted = verdict?.evaluation.decision === 'PROMOTE';
      if (verdict) (hasPromoted ? merged.verdicts : merged.held).unshift(verdict);
      if (hasPromoted || changes.length === 0) taken = at + 1;
      if (taken > 0 || known.size === 0) break;
    }
    const covered = steps.splice(-Math.max(1, taken));
    const [step] = covered;
    if (taken > 0 || !step) isInStretch = false;
    else {
      merged.unjudged.unshift(step);
      if (step.changes.every(({ path }) => isProse(path))) continue;
      merged.stretches.splice(0, isInStretch ? 1 : 0, step.parent);
      isInStretch = true;
    }
  }
  return merged;
}
