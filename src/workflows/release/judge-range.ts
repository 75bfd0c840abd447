import { asRefusal, GatewrightError } from '../../core/errors.js';
import { distinctBy } from '../../core/order.js';
import { isRed, totalOf } from '../../evidence/test-run.js';
import { observe } from '../../experiments/conductor.js';
import { traitsOf } from '../../packs/provider.js';
import { metricsReadBy } from '../../packs/resolve.js';
import { TESTS_PROVIDER } from '../../policy/policy.js';
import type { Release } from '../../qualification/release.js';
import { Approvals } from '../../verdict/approvals.js';
import type { Details, Item } from '../../verdict/details.js';
import { BEHAVIOUR, DIFFERING_CALLS } from '../../verdict/details.js';
import { type Evaluation, failedGates } from '../../verdict/evaluation.js';
import type { Finding, Grant } from '../../verdict/finding.js';
import { finding } from '../../verdict/finding.js';
import type { UsedApproval } from '../../verdict/record-context.js';
import { experimentFindings } from '../../verdict/rules/experiments.js';
import type { Call } from '../../workspace/call.js';
import { detailsOf } from '../../workspace/stored/details.js';
import type { Workspace } from '../../workspace/workspace.js';
import { execute } from '../evaluate/execute.js';
import { planAgainst } from '../evaluate/plan-against.js';
import type { Checkout } from '../verify/genuine.js';
import { type Merged, mergedSince, startOf } from './range.js';

// A verdict covers only what differs from the base. A release also ships all that was merged since the one before it.

export interface JudgedRange {
  since?: Release['since'];
  blockers: Finding[];
  details: Details;
  /** The verdicts of the changes that were merged. */
  evaluations: Evaluation[];
  /** Those that the comparison relied on. */
  approvals: UsedApproval[];
}

const NOTHING: JudgedRange = { blockers: [], details: {}, evaluations: [], approvals: [] };
const COMPARISON = 'behaviour-changed';
const BEHAVIOUR_KEYS = ['expectation-changed', 'name-changed', COMPARISON, DIFFERING_CALLS];

/** An approval of a removed test names the base that it was removed from, and holds from an earlier one too. */
function acrossBases({ id }: Workspace, approvals: Approvals, since: Date): Approvals {
  const widened = approvals.signed().map((approval) => {
    const { grants, approvedAt, workspaceId } = approval.body;
    const isRecent = workspaceId === id && approvedAt !== undefined && new Date(approvedAt) >= since;
    const covers = (grant: Grant) =>
      approval.covers?.(grant) === true ||
      (isRecent &&
        /^base-test-/.test(grant.code) &&
        grants.some(({ code, name }) => code === grant.code && name === grant.name));
    return { ...approval, covers };
  });
  return new Approvals(id, widened);
}

/** Runs an earlier commit's tests on today's code, and makes the same calls of both. Those calls are listed, and hold nothing. */
async function compareWith(commit: string, metrics: readonly string[], approvals: Approvals, call: Call) {
  const unjudged = (why: string) => ({ blockers: [finding('history-unjudged', why)], details: {}, behaviour: [] });
  const plan = await planAgainst(commit, metrics, call).catch(asRefusal);
  if (plan instanceof GatewrightError) return unjudged(plan.message);
  const { experimented, own, watched } = await execute({ ...plan, approvals }, call);
  const { answers } = experimented;
  const deciding = new Map([...answers].filter(([name]) => name !== 'comparison'));
  const { items, doubts, details, excusedFailures = 0 } = observe(deciding, approvals, plan.source.digest);
  const excused = metrics.includes('tests-failed') ? 0 : excusedFailures;
  if (watched.after?.edited.length) return unjudged('The source changed while the tests ran.');
  if (isRed(own.result) && (own.result.fault !== undefined || totalOf(own.result, 'failed') > excused))
    return unjudged(own.result.fault ?? 'Tests fail that did not fail then.');
  const all = observe(answers, new Approvals('', []), plan.source.digest);
  const found: Details = { ...all.details, ...all.items };
  return {
    blockers: experimentFindings({ intent: undefined, items, doubts, trials: [] }, false),
    details: { ...details, ...items },
    behaviour: BEHAVIOUR_KEYS.flatMap((key) => found[key] ?? []),
  };
}

/** What a verdict found to have changed, with what a person approved on the way to it. */
async function behaviourIn(
  workspace: Workspace,
  digest: string,
  { approvals: used }: Evaluation,
  approvals: Approvals,
) {
  const items: Item[] = [...((await detailsOf(workspace, digest))[DIFFERING_CALLS] ?? [])];
  for (const { report, grants = [] } of used.flatMap((one) => approvals.find(one.digest)?.body ?? [])) {
    const details = report ? await detailsOf(workspace, report) : {};
    for (const code of BEHAVIOUR_KEYS)
      for (const grant of grants.filter((one) => one.code === code)) {
        const item = details[code]?.find(({ name }) => name === grant.name);
        items.push({ name: grant.name, ...item, note: 'approved' });
      }
  }
  return items;
}

/** The comparison asks about the base's tests again, and a person who approved the verdict has seen the rest. */
function heldBlockers({ digest, evaluation }: Merged['held'][number], approvals: Approvals): Finding[] {
  const gates = failedGates(evaluation).filter((gate) => gate !== 'base-tests-kept');
  const grant = { code: 'merged-while-held', name: digest, version: gates.join(', ') };
  if (gates.length === 0 || approvals.signed().some(({ body }) => body.report === digest) || approvals.cover(grant))
    return [];
  return [finding('merged-while-held', { digest, gates }, { grants: [grant] })];
}

export async function judgeRange(
  checkout: Checkout,
  since: string | undefined,
  approvals: Approvals,
  call: Call,
): Promise<JudgedRange> {
  const { workspace, source } = checkout;
  const {
    head,
    base,
    floors,
    builtIns,
    session: { git },
  } = workspace;
  const read = [...(metricsReadBy(floors.floors.map(({ pack }) => pack)).get(TESTS_PROVIDER) ?? [])];
  const onBase = read.filter((name) => traitsOf(builtIns, { provider: TESTS_PROVIDER, name })?.experiment === 'base');
  const isOwed = since !== undefined || onBase.length > 0;
  if (!git || !head || !base || source.dirty || !isOwed) return NOTHING;
  const start = await startOf(workspace, git, head, since);
  if (!start) {
    const shallow = 'This clone is shallow, and has no version tag. Run `git fetch --unshallow --tags`.';
    return git.isShallow() ? { ...NOTHING, blockers: [finding('history-unjudged', shallow)] } : NOTHING;
  }
  const { commits, verdicts, unjudged, stretches, held } = await mergedSince(checkout, git, start.commit, base);
  const [from, ...later] = onBase.length > 0 ? stretches : [];
  const widened = acrossBases(workspace, approvals, await git.history.committedAt(start.commit));
  const metrics = [...onBase, ...read.filter((name) => name === 'tests-failed')];
  let compared = from === undefined ? undefined : await compareWith(from, [...metrics, COMPARISON], widened, call);
  // The oldest commit lacks the tests that a promoted change brought, which a later commit may have bent.
  for (const commit of later) {
    if (!compared || compared.blockers.length > 0) break;
    const next = await compareWith(commit, metrics, widened, call);
    compared = { ...next, behaviour: [...compared.behaviour, ...next.behaviour] };
  }
  const behaviour: Item[] = [];
  for (const { digest, evaluation } of verdicts)
    behaviour.push(...(await behaviourIn(workspace, digest, evaluation, approvals)));
  const skipping = start.skips && { code: 'since-after-tag', name: start.skips, version: start.commit };
  return {
    since: {
      commit: start.commit,
      name: start.name,
      commits,
      unjudged: unjudged.length,
      reports: verdicts.map(({ digest }) => digest),
      comparedWith: compared?.blockers.some(({ code }) => code === 'history-unjudged') ? undefined : from,
    },
    blockers: [
      ...(skipping && !approvals.cover(skipping)
        ? [finding('since-after-tag', skipping.name, { grants: [skipping] })]
        : []),
      ...(compared?.blockers ?? []),
      ...held.flatMap((verdict) => heldBlockers(verdict, approvals)),
    ],
    details: {
      ...compared?.details,
      [BEHAVIOUR]: distinctBy([...behaviour, ...(compared?.behaviour ?? [])], ({ name, text }) => `${name} ${text}`),
    },
    evaluations: verdicts.map(({ evaluation }) => evaluation),
    approvals: widened.used(),
  };
}
