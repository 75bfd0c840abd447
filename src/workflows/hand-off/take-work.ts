import { pageOf } from '../../core/page.js';
import { quote, quoteSome } from '../../core/text.js';
import { packageSchema } from '../../execution-package/package.js';
import type { OpenedPackage } from '../../execution-package/verify.js';
import type { Workspace } from '../../workspace/workspace.js';
import { takeTask } from './claims.js';
import type { KnownPackage } from './find-package.js';
import { forksOf } from './find-package.js';

export interface Taker {
  agent?: string | undefined;
  look?: boolean | undefined;
}

const SHOWN_TASKS = 5;

/** Some tasks in full, with their requirements: enough for a fresh agent to start. */
function described({ content, pendingTasks }: OpenedPackage, taskIds: readonly string[]) {
  const tasks = taskIds.slice(0, SHOWN_TASKS).flatMap((id) => content.tasks.filter(({ taskId }) => taskId === id));
  const rows = tasks.map((task) => ({
    ...task,
    previouslyVerified: pendingTasks.find(({ taskId }) => taskId === task.taskId)?.previouslyVerified,
    requirements: content.requirements
      .filter(({ requirementId }) => task.requirementIds.includes(requirementId))
      .map(({ requirementId, acceptanceCriteria }) => ({ requirementId, acceptanceCriteria })),
  }));
  return pageOf(rows, 0, 3_500).rows;
}

function finishedIn({ record }: KnownPackage, among: ReadonlySet<string>) {
  const { completedTaskEvidence = [], commit } = packageSchema.safeParse(record.body).data ?? {};
  return { commit, taskIds: completedTaskEvidence.map(({ taskId }) => taskId).filter((id) => among.has(id)) };
}

/** Gives the caller a ready task that no other agent has claimed or finished. `name` is what it can pass as `from`. */
export async function takeWork(
  workspace: Workspace,
  opened: OpenedPackage,
  name: string,
  { agent, look = false }: Taker,
) {
  const { content, pendingTasks, packageId } = opened;
  const pending = new Set(pendingTasks.map(({ taskId }) => taskId));
  const elsewhere = (await forksOf(workspace, content.featureId, packageId))
    .map((fork) => finishedIn(fork, pending))
    .filter(({ taskIds }) => taskIds.length > 0);
  const finished = new Set(elsewhere.flatMap(({ taskIds }) => taskIds));
  const ready = pendingTasks.filter((task) => task.ready && !finished.has(task.taskId)).map(({ taskId }) => taskId);
  const { claim: own, others } = await takeTask(workspace, content.featureId, ready, { agent, looksOnly: look });
  const taken = new Set([own, ...others].map((one) => one?.taskId));
  const timeOf = (until: number) => new Date(until).toISOString();
  const handOn = JSON.stringify({
    from: name,
    agent,
    plan: { completed: [{ taskId: own?.taskId, report: 'REPORT' }] },
  });
  const steps = [
    pending.size === 0 && `Every task is done. Call summarize_release with ${JSON.stringify({ package: name })}.`,
    own &&
      `Do the first of nextTasks and commit. Call evaluate_gates, and then build_execution_package with ${handOn}.`,
    ...elsewhere.map(
      ({ commit, taskIds }) =>
        `Another agent has finished ${quoteSome(taskIds)}. To build on that, fetch and merge ${commit ?? 'its work'}, and call this again.`,
    ),
    ...(own ? [] : others.slice(0, 3)).map(
      ({ taskId, until }) =>
        `Another agent has taken ${quote(taskId)}, until ${timeOf(until)}. Call this again later. If that agent has stopped, "look" shows the task, and you can do it.`,
    ),
  ];
  return {
    ...(own && { firstPendingTaskId: own.taskId }),
    claimedUntil: own && !look ? timeOf(own.until) : undefined,
    takenByOthers: others.length > 0 ? others.slice(0, 20).map(({ taskId }) => taskId) : undefined,
    nextTasks: described(
      opened,
      look ? ready : [...(own ? [own.taskId] : []), ...ready.filter((id) => !taken.has(id))],
    ),
    steps: steps.filter((step) => typeof step === 'string'),
  };
}
