import * as z from 'zod';
import type { ErrorCode } from '../core/error-codes/index.js';
import { refuse } from '../core/errors.js';
import { firstRepeat } from '../core/order.js';
import { quote } from '../core/text.js';

interface TaskNode {
  taskId: string;
  requirementIds: readonly string[];
  dependsOn: readonly string[];
}

export const pendingTaskSchema = z.strictObject({
  taskId: z.string(),
  sequence: z.int(),
  blockedBy: z.array(z.string()),
  ready: z.boolean(),
  /** It passed on an earlier source state, so it needs rechecking rather than redoing. */
  previouslyVerified: z.literal(true).optional(),
});
export type PendingTask = z.infer<typeof pendingTaskSchema>;

export function requireDistinct(ids: Iterable<string>, what: string, code: ErrorCode = 'package-invalid'): void {
  const repeated = firstRepeat(ids);
  if (repeated !== undefined) refuse(code, `The ${what} ${quote(repeated)} is there twice.`);
}

function cycleAmong(stuck: ReadonlyMap<string, TaskNode>): string[] {
  const seen = new Map<string, number>();
  let [id] = stuck.keys();
  while (id !== undefined && !seen.has(id)) {
    seen.set(id, seen.size);
    id = stuck.get(id)?.dependsOn.find((dependency) => stuck.has(dependency));
  }
  return [...[...seen.keys()].slice(seen.get(id ?? '')), id ?? ''];
}

/** Checks that the graph is closed and has no cycle, and gives each task the length of its longest chain of dependencies. */
export function taskDepths(
  tasks: readonly TaskNode[],
  requirements: readonly { requirementId: string }[],
): Map<string, number> {
  const requirementIds = requirements.map(({ requirementId }) => requirementId);
  requireDistinct(requirementIds, 'requirement', 'package-requirement-invalid');
  requireDistinct(
    tasks.map(({ taskId }) => taskId),
    'task',
    'package-task-invalid',
  );
  const known = new Set(requirementIds);
  const nodes = new Map(
    tasks.map((task) => [task.taskId, { task, waiting: task.dependsOn.length, depth: 0, dependents: [] as string[] }]),
  );
  for (const { taskId, dependsOn, requirementIds: served } of tasks) {
    const unknown = served.find((id) => !known.has(id));
    if (unknown !== undefined)
      refuse('package-task-invalid', `Task ${quote(taskId)} names the unknown requirement ${quote(unknown)}.`);
    for (const id of dependsOn)
      (
        nodes.get(id) ??
        refuse('package-task-invalid', `Task ${quote(taskId)} depends on the unknown task ${quote(id)}.`)
      ).dependents.push(taskId);
  }
  const ordered = [...nodes.values()].filter(({ waiting }) => waiting === 0);
  for (const { dependents, depth } of ordered) {
    for (const node of dependents.flatMap((id) => nodes.get(id) ?? [])) {
      node.depth = Math.max(node.depth, depth + 1);
      if (--node.waiting === 0) ordered.push(node);
    }
  }
  if (ordered.length < tasks.length) {
    const cycle = cycleAmong(
      new Map([...nodes].filter(([, { waiting }]) => waiting > 0).map(([id, { task }]) => [id, task])),
    );
    refuse(
      'package-task-cycle',
      `Tasks depend on each other: ${cycle.slice(0, 12).map(quote).join(' > ')}${cycle.length > 12 ? ' > …' : ''}.`,
    );
  }
  return new Map(ordered.map(({ task, depth }) => [task.taskId, depth]));
}

export function requireClosedCompletion(tasks: readonly TaskNode[], completedIds: readonly string[]): void {
  requireDistinct(completedIds, 'completed task', 'package-completion-invalid');
  const byId = new Map(tasks.map((task) => [task.taskId, task]));
  const completed = new Set(completedIds);
  for (const id of completedIds) {
    const task =
      byId.get(id) ?? refuse('package-completion-invalid', `The completed task ${quote(id)} is not in the plan.`);
    const open = task.dependsOn.find((dependency) => !completed.has(dependency));
    if (open !== undefined)
      refuse(
        'package-completion-invalid',
        `Task ${quote(id)} cannot be complete while ${quote(open)}, which it depends on, is not.`,
      );
  }
}

export function derivePendingTasks(
  tasks: readonly (TaskNode & { sequence: number })[],
  completedIds: readonly string[],
  earlierIds: readonly string[] = [],
): PendingTask[] {
  const completed = new Set(completedIds);
  const earlier = new Set(earlierIds);
  return tasks
    .filter(({ taskId }) => !completed.has(taskId))
    .sort((a, b) => a.sequence - b.sequence)
    .map(({ taskId, sequence, dependsOn }) => {
      const blockedBy = dependsOn.filter((id) => !completed.has(id)).sort();
      return {
        taskId,
        sequence,
        blockedBy,
        ready: blockedBy.length === 0,
        ...(earlier.has(taskId) && { previouslyVerified: true as const }),
      };
    });
}

export const firstReady = (pending: readonly PendingTask[]): string | null =>
  pending.find(({ ready }) => ready)?.taskId ?? null;
