import type { ErrorCode } from '../core/error-codes/index.js';
import { attempt, GatewrightError, refuse } from '../core/errors.js';
import { severity } from '../core/outcome.js';
import { quote } from '../core/text.js';
import { judgeGate } from '../gates/judge.js';
import { sameJson } from '../integrity/digest.js';
import { requireTrustedKey } from '../integrity/trust-root.js';
import type { ProviderPin } from '../packs/binding.js';
import { namespaceOf } from '../packs/compose.js';
import type { ExpandedFloors } from '../packs/floors.js';
import { assertMeetsFloors } from '../packs/floors.js';
import type { GatePack } from '../packs/pack.js';
import type { BuiltIns, Provider } from '../packs/provider.js';
import { anyHas } from '../packs/provider.js';
import { metricsReadBy } from '../packs/resolve.js';
import { isShipped } from '../packs/shipped.js';
import { excuseOf } from '../policy/excuses.js';
import type { Policy } from '../policy/policy.js';
import { listsReviewer, mayElicit, namesReviewers, planNamed, rulesDigestOf } from '../policy/policy.js';
import { judgingFor, resolveRecorded } from './derive.js';
import type { Evaluation } from './evaluation.js';
import { isWeaker } from './evaluation.js';
import type { RecordContext } from './record-context.js';

/** One way in which a genuine record falls short today. */
export interface Shortfall {
  /**
   * `workspace`: it is from another project. `source`: it is about other code. `floors`: it does not show what is
   * required. `rules`: it was made under other rules, or against another base or baseline.
   */
  aspect: 'workspace' | 'source' | 'floors' | 'rules';
  code: ErrorCode;
  message: string;
}

/** The context that every kind of record has, and what some kinds add. */
export interface PastRecord {
  context: RecordContext;
  evaluation?: Evaluation | undefined;
  /** The plan of a qualification. */
  plan?: { name: string; digest: string } | undefined;
}

/** The workspace as it is now, with what its history and files say of one record. */
export interface Today {
  now: Date;
  workspaceId: string;
  policy: Policy;
  floors: ExpandedFloors;
  builtIns: BuiltIns;
  bundleProviders: readonly Provider[];
  /** The packs that the workspace cannot replace. */
  trustedPacks: readonly GatePack[];
  sourceState: string;
  base: string | undefined;
  /** The source differs from today's base. */
  hasChanges: boolean;
  /** The record's base is the trusted commit, or an ancestor of it. */
  baseIsTrusted: boolean;
  /** The trusted commit pins other baselines than the record was compared with. */
  baselineMoved: boolean;
  /** What became of a qualification's artifacts, on the machine that has them. */
  artifacts?: 'altered' | 'expired' | undefined;
}

const lacks = (aspect: Shortfall['aspect'], code: ErrorCode, message: string): Shortfall => ({ aspect, code, message });

const OTHER_WORKSPACE = lacks(
  'workspace',
  'workspace-mismatch',
  'The record is from another workspace. A shallow clone has another root commit: fetch the full history, or set workspaceId in the policy.',
);

function* floorShortfalls(evaluation: Evaluation, today: Today): Generator<Shortfall> {
  const { floors, policy } = today;
  const { binding } = evaluation;
  const resolved = resolveRecorded(evaluation, today.builtIns);
  const applicable = floors.floors.filter(
    (floor) => !evaluation.notApplicable.some(({ digest }) => digest === excuseOf(floor).digest),
  );
  const unmet = attempt(() => assertMeetsFloors(binding, resolved.gates, { ...floors, floors: applicable }));
  if (unmet instanceof GatewrightError)
    yield lacks('floors', 'floors-not-met', `It does not meet today's floors. ${unmet.message}`);

  for (const id of metricsReadBy(applicable.map(({ pack }) => pack)).keys()) {
    const codeIn = (providers: readonly ProviderPin[]) => providers.find((provider) => provider.id === id)?.codeDigest;
    if (codeIn(today.bundleProviders) !== codeIn(binding.spec.metricProviders))
      yield lacks('floors', 'floors-not-met', `Today's floors read ${id} with other code than it ran.`);
  }

  const judging = { ...judgingFor(evaluation, resolved), now: today.now.toISOString() };
  const attested = resolved.gates
    .filter(({ gate }) => gate.kind === 'evidence')
    .flatMap((gate) => judgeGate(gate, judging));
  for (const { row } of attested.filter(({ row }) => severity(row.outcome) > severity(evaluation.decision)))
    yield lacks(
      'floors',
      'evidence-expired',
      `The evidence behind gate "${row.gateId}" has expired since. Renew it and evaluate again.`,
    );

  if (
    evaluation.decision === 'PROMOTE' &&
    evaluation.evidence.length > 0 &&
    isWeaker(evaluation.provenance, policy.provenance)
  )
    yield lacks(
      'floors',
      'floors-not-met',
      `Its provenance is ${evaluation.provenance}, and today's policy requires ${policy.provenance}.`,
    );
}

/** Every approval that an evaluation relied on must be from a current reviewer, where the policy names them. */
function* approvalShortfalls({ approvals }: Evaluation, { policy, now }: Today): Generator<Shortfall> {
  const { trustRoot } = policy;
  const untrusted = (reason: string) =>
    lacks('floors', 'approval-untrusted', `It relies on an approval that does not count. ${reason}`);
  for (const { keyId, via } of approvals) {
    if (via === 'review') {
      if (!listsReviewer(policy, keyId)) yield untrusted(`The policy does not list ${quote(keyId)} as a reviewer.`);
    } else if (via === 'elicitation' && !mayElicit(policy))
      yield untrusted("The policy takes no approval from an agent's client.");
    else if (trustRoot && namesReviewers(policy)) {
      const key = attempt(() => requireTrustedKey(trustRoot, keyId, 'approval', now));
      if (key instanceof GatewrightError) yield untrusted(key.message);
    }
  }
}

/** A recorded pack with the id of a shipped, bundled or floor pack must be that pack. */
function* packShortfalls({ packs }: Evaluation, { trustedPacks }: Today): Generator<Shortfall> {
  for (const pack of packs) {
    const { id } = pack.metadata;
    const trusted = trustedPacks.find(({ metadata }) => metadata.id === id);
    if (trusted ? sameJson(trusted, pack) : namespaceOf(id) === 'project') continue;
    // A team's own pack may have been edited since. A shipped one never is, so this one is counterfeit.
    yield lacks(
      trusted && isShipped(id) ? 'floors' : 'rules',
      'pin-mismatch',
      `The evaluation's ${id} is not the one that this checkout trusts. Evaluate again.`,
    );
  }
}

function* planShortfalls(plan: NonNullable<PastRecord['plan']>, { policy, artifacts }: Today): Generator<Shortfall> {
  const current = attempt(() => planNamed(policy, plan.name));
  if (current instanceof GatewrightError || current.digest !== plan.digest)
    yield lacks('floors', 'policy-differs', "Today's policy has another plan under that name, or none.");
  if (artifacts === 'altered') yield lacks('floors', 'artifact-altered', 'An artifact has changed since the run.');
  if (artifacts === 'expired') yield lacks('floors', 'evidence-expired', 'The calibration has expired since the run.');
}

/** Skip rules, changed lines and experiments speak of one diff. From another base, the same source is another change. */
function judgedAnotherDiff({ context, notApplicable, metrics }: Evaluation, today: Today): boolean {
  const readsDiff =
    notApplicable.length > 0 ||
    Object.entries(metrics.providers).some(([id, section]) =>
      (['readsDiff', 'experiment'] as const).some((trait) =>
        anyHas(today.builtIns, id, Object.keys(section.metrics), trait),
      ),
    );
  return readsDiff && context.base !== today.base && context.sourceState === today.sourceState && today.hasChanges;
}

function* ruleShortfalls({ context, evaluation }: PastRecord, today: Today): Generator<Shortfall> {
  if (context.rulesDigest !== rulesDigestOf(today.policy))
    yield lacks(
      'rules',
      'policy-differs',
      "It was made under other protected paths, commands or evidence rules than today's policy has.",
    );
  if (!today.baseIsTrusted)
    yield lacks(
      'rules',
      'base-untrusted',
      'Its changes were measured from a commit that is not on the trusted branch.',
    );
  if (today.baselineMoved)
    yield lacks('rules', 'policy-differs', 'It was compared with another baseline than the trusted commit has today.');
  if (evaluation && judgedAnotherDiff(evaluation, today))
    yield lacks('rules', 'base-untrusted', "It judged the changes since another base than today's.");
}

/** Every way in which a record falls short today. Verifying, signing, packages and releases all ask this. */
export function standing(record: PastRecord, today: Today): Shortfall[] {
  const { context, evaluation, plan } = record;
  const shortfalls = context.workspaceId === today.workspaceId ? [] : [OTHER_WORKSPACE];
  if (evaluation) shortfalls.push(...floorShortfalls(evaluation, today), ...approvalShortfalls(evaluation, today));
  if (plan) shortfalls.push(...planShortfalls(plan, today));
  shortfalls.push(...ruleShortfalls(record, today));
  if (context.sourceState !== today.sourceState)
    shortfalls.push(
      lacks(
        'source',
        'source-differs',
        'The record is for other source than this checkout has. Check out the same commit, and git-ignore result files.',
      ),
    );
  if (evaluation) shortfalls.push(...packShortfalls(evaluation, today));
  return shortfalls;
}

/** The first shortfall in any of some aspects. */
export const shortfallIn = (
  shortfalls: readonly Shortfall[],
  ...aspects: Shortfall['aspect'][]
): Shortfall | undefined => shortfalls.find(({ aspect }) => aspects.includes(aspect));

export function requireSameWorkspace(
  { id }: { id: string },
  { workspaceId }: Pick<RecordContext, 'workspaceId'>,
): void {
  if (workspaceId !== id) refuse(OTHER_WORKSPACE.code, OTHER_WORKSPACE.message);
}
