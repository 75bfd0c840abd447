import type { PendingTask } from '../../execution-package/graph.js';
import { keyOf } from '../../store/store.js';
import { checkoutKey } from '../../workspace/history.js';
import type { Workspace } from '../../workspace/workspace.js';

// Taking a task claims it for a while, so that two agents do not both do it. A claim forbids nothing.

const CLAIM_MS = 3_600_000;

interface Claim {
  taskId: string;
  by: string;
  until: number;
}

/** One log for a feature, so that choosing a free task and claiming it are one step. */
const counterOf = (featureId: string) => `claims ${featureId}`;

/** An agent is its checkout, unless it gives a name. */
const claimantOf = (workspace: Workspace, agent: string | undefined) =>
  agent === undefined ? checkoutKey(workspace) : keyOf(agent).slice(0, 16);

/** By task, the last claim if it still runs. A holder is its time, its claimant and its task. */
function running(holders: readonly string[], now: number): Map<string, Claim> {
  const claims = holders.map((holder): Claim => {
    const [until, by = '', taskId = ''] = holder.split(' ');
    return { taskId, by, until: Number(until) };
  });
  const last = new Map(claims.map((claim) => [claim.taskId, claim]));
  return new Map([...last].filter(([, { until }]) => until > now));
}

const TAKEN = new Error('Another agent has just claimed the task.');

export interface Taken {
  /** The caller's own claim, if a task was free. */
  claim: Claim | undefined;
  others: Claim[];
}

/** Claims the task that the caller has already, or else the first that is free. With `looksOnly` it tells which that would be. */
export async function takeTask(
  workspace: Workspace,
  featureId: string,
  ready: readonly string[],
  { agent, looksOnly }: { agent: string | undefined; looksOnly: boolean },
): Promise<Taken> {
  const { store, session } = workspace;
  const by = claimantOf(workspace, agent);
  for (;;) {
    const now = session.now().getTime();
    const holders = await store.holders(counterOf(featureId));
    const claims = running(holders, now);
    const taskId = ready.find((id) => claims.get(id)?.by === by) ?? ready.find((id) => !claims.has(id));
    const others = ready.flatMap((id) => claims.get(id) ?? []).filter((claim) => claim.by !== by);
    const held = taskId === undefined ? undefined : claims.get(taskId);
    if (taskId === undefined || (held && held.until > now + CLAIM_MS / 2)) return { claim: held, others };
    const claim = { taskId, by, until: now + CLAIM_MS };
    const admit = (earlier: string[]) => {
      if (earlier.length > holders.length) throw TAKEN;
    };
    try {
      if (!looksOnly) await store.reserve(counterOf(featureId), `${claim.until} ${by} ${taskId}`, admit);
      return { claim, others };
    } catch (error) {
      if (error !== TAKEN) throw error;
    }
  }
}

/** An agent that hands on with its task unfinished leaves it free for the next. */
export async function giveUpClaims(
  workspace: Workspace,
  { featureId, pendingTasks }: { featureId: string; pendingTasks: readonly PendingTask[] },
  agent: string | undefined,
): Promise<void> {
  const { store, session } = workspace;
  const now = session.now().getTime();
  for (const { taskId, by } of running(await store.holders(counterOf(featureId)), now).values())
    if (by === claimantOf(workspace, agent) && pendingTasks.some((task) => task.taskId === taskId))
      await store.reserve(counterOf(featureId), `${now} ${by} ${taskId}`);
}
