import * as z from 'zod';
import { refuse } from '../core/errors.js';
import { sortBy } from '../core/order.js';
import { digestSchema } from '../core/schema.js';
import { quote } from '../core/text.js';
import { digestOf } from '../integrity/digest.js';
import { envelopeSchema } from '../integrity/envelope.js';
import { formatOf, type SignedRecord } from '../integrity/signed-record.js';
import type { Evaluation } from '../verdict/evaluation.js';
import { type Bindings, bindingsSchema } from './bindings.js';
import { completionSchema, id } from './fields.js';
import { derivePendingTasks, pendingTaskSchema, requireClosedCompletion, taskDepths } from './graph.js';
import { type SealedPlan, sealedPlanSchema, type Task } from './plan.js';
import type { LoosenedTerm } from './terms.js';
import { loosenedTermSchema } from './terms.js';
import type { TestProof } from './test-proof.js';
import { testProofSchema } from './test-proof.js';

export const packageSchema = sealedPlanSchema.extend({
  format: z.literal(formatOf('execution-package')),
  workspaceId: z.string(),
  /** The commit to fetch. With `dirty`, the sender also had edits that it lacks. */
  commit: z.string().nullable(),
  dirty: z.boolean(),
  previous: digestSchema.optional(),
  /** Other lines of the same work, which this package continues too. */
  joined: z.array(digestSchema).optional(),
  bindings: bindingsSchema,
  completedTaskEvidence: z.array(completionSchema),
  previouslyVerified: z.array(
    z.strictObject({
      taskId: id,
      evidenceDigest: digestSchema,
      /** It says something else than when it passed, so a new report does not recheck it unasked. */
      reworded: z.literal(true).optional(),
    }),
  ),
  testProofs: z.array(testProofSchema).optional(),
  /** The base when a task first named tests. It serves where finished work has since reached the base. */
  startBase: z.string().optional(),
  loosened: z.array(loosenedTermSchema).optional(),
  /** The signed evaluations behind the completed tasks. */
  reports: z.array(envelopeSchema),
  pendingTasks: z.array(pendingTaskSchema),
});
export type ExecutionPackage = z.infer<typeof packageSchema>;

export const SOURCE_KEY = 'workspace';

/** Refuses a report that could not complete the task on any source. */
export function requireFitting(task: Task, { digest, body }: SignedRecord<Evaluation>): void {
  const reject = (reason: string) =>
    refuse('package-completion-invalid', `Task ${quote(task.taskId)} cannot be completed by ${digest}: ${reason}.`);
  if (body.decision !== 'PROMOTE') reject(`its decision is ${body.decision}. Leave the task pending, with notes`);
  const command = task.run?.find((name) => !body.runs.some((run) => run.name === name && run.ok));
  if (command !== undefined) reject(`it did not run the command ${quote(command)}`);
  const pack = task.packs?.find((name) => !body.binding.spec.packs.some((pin) => pin.id === name));
  if (pack !== undefined) reject(`it did not use the pack ${quote(pack)}`);
}

export interface TaskProof {
  taskId: string;
  evidenceDigest: string;
  /** Absent when only the fact of an earlier pass is known. */
  report?: SignedRecord<Evaluation> | undefined;
  tests?: TestProof | undefined;
  reworded?: true | undefined;
}

export interface PackageInput {
  plan: SealedPlan;
  proofs: readonly TaskProof[];
  workspaceId: string;
  commit: string | null;
  dirty: boolean;
  bindings: Bindings;
  previous?: string | undefined;
  joined?: string[] | undefined;
  startBase?: string | undefined;
  loosened?: LoosenedTerm[] | undefined;
}

/** The content of a package. It holds no time and no signature of its own, so its digest depends on content alone. */
export function assemblePackage({ plan, proofs, bindings, ...place }: PackageInput): ExecutionPackage {
  const { tasks } = plan;
  requireClosedCompletion(
    tasks,
    proofs.map(({ taskId }) => taskId),
  );
  const depths = taskDepths(tasks, plan.requirements);
  const byId = new Map(proofs.map((proof) => [proof.taskId, proof]));
  const complete = new Map<string, SignedRecord<Evaluation>>();
  for (const task of tasks.toSorted((a, b) => (depths.get(a.taskId) ?? 0) - (depths.get(b.taskId) ?? 0))) {
    const report = byId.get(task.taskId)?.report;
    if (!report) continue;
    requireFitting(task, report);
    if (task.tests && !byId.get(task.taskId)?.tests)
      refuse('package-completion-invalid', `Task ${quote(task.taskId)} names tests, and nothing shows what they did.`);
    if (
      report.body.context.sourceState === bindings.sourceState[SOURCE_KEY] &&
      task.dependsOn.every((other) => complete.has(other))
    )
      complete.set(task.taskId, report);
  }
  const sorted = sortBy(proofs, ({ taskId }) => taskId);
  const previouslyVerified = sorted
    .filter(({ taskId }) => !complete.has(taskId))
    .map(({ taskId, evidenceDigest, reworded }) => ({ taskId, evidenceDigest, ...(reworded && { reworded }) }));
  const testProofs = sorted.flatMap(({ tests }) => tests ?? []);
  const sourceStateDigest = digestOf(bindings.sourceState);
  return {
    ...plan,
    ...place,
    bindings,
    format: formatOf('execution-package'),
    completedTaskEvidence: sorted
      .filter(({ taskId }) => complete.has(taskId))
      .map(({ taskId, evidenceDigest }) => ({ taskId, evidenceDigest, result: 'passed' as const, sourceStateDigest })),
    previouslyVerified,
    ...(testProofs.length > 0 && { testProofs }),
    reports: sortBy(
      new Map([...complete.values()].map((report) => [report.digest, report])).values(),
      ({ digest }) => digest,
    ).map(({ envelope }) => envelope),
    pendingTasks: derivePendingTasks(
      tasks,
      [...complete.keys()],
      previouslyVerified.map(({ taskId }) => taskId),
    ),
  };
}

/** The finished tasks that name no tests. A command or a pack may well have passed before the task was begun. */
export function unprovenTasks({ tasks, completedTaskEvidence }: ExecutionPackage): string[] {
  const complete = new Set(completedTaskEvidence.map(({ taskId }) => taskId));
  return tasks.filter(({ taskId, tests }) => complete.has(taskId) && !tests).map(({ taskId }) => taskId);
}
