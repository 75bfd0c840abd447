import { GatewrightError } from '../core/errors.js';
import { matcher } from '../core/globs.js';
import { PROVIDERS } from '../evidence/providers/index.js';
import { digestOf } from '../integrity/digest.js';
import { evidenceRules } from '../policy/policy.js';
import type { Evaluation } from '../verdict/evaluation.js';
import type { PastRecord, Shortfall, Today } from '../verdict/standing.js';
import { standing } from '../verdict/standing.js';
import { descriptorsOf } from './governance/governance.js';
import type { SourceState } from './scan/source-state.js';
import { sourceChanges } from './scan/source-state.js';
import type { Workspace } from './workspace.js';
import { nowIn } from './workspace.js';

/** Whether the trusted commit pins other baselines for an evaluation's providers than its own trusted commit did. */
async function baselineMoved(
  { policy, session: { git }, trusted }: Workspace,
  { context, binding }: Evaluation,
): Promise<boolean> {
  const patterns = binding.spec.metricProviders.flatMap(({ id }) => evidenceRules(policy).get(id)?.baseline ?? []);
  if (!git || !trusted || context.trusted === trusted || patterns.length === 0) return false;
  const matchers = patterns.map((pattern) => matcher([pattern], { ignoreCase: git.config.ignoreCase }));
  const pinnedAt = async (commit: string) =>
    digestOf([...(await git.tree(commit))].filter(([path]) => matchers.some((matches) => matches(path))));
  const then = context.trusted && (await git.commit(context.trusted));
  return !then || (await pinnedAt(then)) !== (await pinnedAt(trusted));
}

/** Gathers what `standing` needs to know of the workspace, and asks it. */
export async function standingOf(
  workspace: Workspace,
  source: SourceState,
  record: PastRecord,
  artifacts?: Today['artifacts'],
): Promise<Shortfall[]> {
  const { session, trusted, base } = workspace;
  const { context, evaluation } = record;
  return standing(record, {
    now: nowIn(workspace),
    workspaceId: workspace.id,
    policy: workspace.policy,
    floors: workspace.floors,
    builtIns: PROVIDERS,
    bundleProviders: descriptorsOf(workspace.providers),
    trustedPacks: workspace.fixedPacks.flatMap(({ pack }) => (pack instanceof GatewrightError ? [] : [pack])),
    sourceState: source.digest,
    base,
    hasChanges: ((await sourceChanges(workspace, source)) ?? []).length > 0,
    baseIsTrusted:
      !trusted || (context.base !== null && (await session.git?.mergeBase(context.base, trusted)) === context.base),
    baselineMoved: evaluation !== undefined && (await baselineMoved(workspace, evaluation)),
    artifacts,
  });
}
