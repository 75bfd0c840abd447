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
  /** The last version tag, if the caller's start leaves out commits that came after it and were never released. */
  skips?: string | undefined;
}

export interface Merged {
  commits: number;
  verdicts: { digest: string; evaluation: Evaluation }[];
  /** The commits that no verdict covers, the oldest first. */
  unjudged: Step[];
}

/** A change that was rebased onto the branch may be this many commits of it. */
const LONGEST_CHANGE = 50;
const VERDICTS_SEARCHED = 5_000;

async function wasReleased(workspace: Workspace, commit: string): Promise<boolean> {
  for await (const { body } of recordsOf(workspace, 'release'))
    if (body.decision === 'PROMOTE' && dig(body, 'context', 'head') === commit) return true;
  return false;
}

/** The caller's start, or else the last version tag, or else the commit that brought the policy. */
export async function startOf(
  workspace: Workspace,
  git: Git,
  head: string,
  since: string | undefined,
): Promise<Start | undefined> {
  const tag = await git.history.versionTagBefore(head);
  const tagged = tag && (await git.commit(`refs/tags/${tag}`));
  if (since === undefined) {
    if (tag && tagged) return { commit: tagged, name: tag };
    const first = git.isShallow() ? undefined : await git.history.firstWith(POLICY_FILE);
    return first === undefined ? undefined : { commit: first, name: 'the first policy' };
  }
  const commit = await git.commit(since);
  if (!commit || commit === head || (await git.mergeBase(commit, head)) !== commit)
    return refuse(
      'arguments-invalid',
      `"since" must be a tag or a commit before this one, and ${quote(since)} is not.`,
    );
  const isLate = tagged && (await git.mergeBase(commit, tagged)) !== commit && !(await wasReleased(workspace, commit));
  return { commit, name: since, skips: isLate ? tag : undefined };
}

const printOf = (files: readonly (readonly [path: string, id: string | undefined])[]) =>
  digestOf(files.map(([path, id = 'absent']) => `${id} ${path}`).sort());

/** The store's PROMOTEs, by the files that each left changed. */
async function promotionsIn(workspace: Workspace): Promise<Map<string, string[]>> {
  const promotions = new Map<string, string[]>();
  let searched = 0;
  for await (const { decision, report } of allVerdicts(workspace)) {
    if (++searched > VERDICTS_SEARCHED) break;
    const files = decision === 'PROMOTE' ? (await detailsOf(workspace, report))[CHANGED_FILES] : undefined;
    const print = files && printOf(files.map(({ name, version }) => [name, version]));
    if (print) promotions.set(print, [...(promotions.get(print) ?? []), report]);
  }
  return promotions;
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
  const promotions = await promotionsIn(checkout.workspace);
  const merged: Merged = { commits: steps.length, verdicts: [], unjudged: [] };
  while (steps.length > 0) {
    const together = new Map<string, Change>();
    let taken = 0;
    for (const [at, step] of steps.slice(-LONGEST_CHANGE).reverse().entries()) {
      for (const change of step.changes.filter(({ path }) => !checkout.source.isGenerated(path)))
        together.set(change.path, { ...(together.get(change.path) ?? change), before: change.before });
      const changes = [...together.values()].filter(({ before, after }) => before !== after);
      const reports = promotions.get(printOf(changes.map(({ path, after }) => [path, after]))) ?? [];
      const verdict = await verdictOn(checkout, git, changes, reports);
      if (verdict) merged.verdicts.unshift(verdict);
      if (verdict || changes.length === 0) taken = at + 1;
      if (taken > 0 || promotions.size === 0) break;
    }
    const covered = steps.splice(-Math.max(1, taken));
    if (taken === 0) merged.unjudged.unshift(...covered);
  }
  return merged;
}
