import { attempt, GatewrightError, refuse } from '../../core/errors.js';
import { quote } from '../../core/text.js';
import type { ExecutionPackage, TaskProof } from '../../execution-package/package.js';
import { requireFitting } from '../../execution-package/package.js';
import type { Plan, SealedPlan, Task } from '../../execution-package/plan.js';
import type { OpenedPackage } from '../../execution-package/verify.js';
import { sameJson } from '../../integrity/digest.js';
import type { SignedRecord } from '../../integrity/signed-record.js';
import type { Evaluation } from '../../verdict/evaluation.js';
import { shortfallIn } from '../../verdict/standing.js';
import { verdictsOnSource } from '../../workspace/history.js';
import { readRecord, storedRecord } from '../../workspace/records.js';
import { standingOf } from '../../workspace/today.js';
import type { Checkout } from '../verify/genuine.js';
import { checkedEvaluation } from '../verify/genuine.js';
import type { TaskTests } from './prove-tasks.js';

// Which tasks of a new package are done: those that the caller lists, and those that were done before.

export type Earlier = OpenedPackage & { content: ExecutionPackage };

/** The ids of the earlier requirements and tasks that now say something else. Notes and order are no part of that. */
export function rewordedIn(earlier: SealedPlan, plan: SealedPlan): { requirements: Set<string>; tasks: Set<string> } {
  const differing = <T>(before: T[], after: T[], idOf: (one: T) => string) => {
    const current = new Map(after.map((one) => [idOf(one), one]));
    return new Set(before.filter((one) => !sameJson(one, current.get(idOf(one)))).map(idOf));
  };
  const terms = ({ tasks }: SealedPlan) => tasks.map(({ notes: _notes, sequence: _sequence, ...task }) => task);
  return {
    requirements: differing(earlier.requirements, plan.requirements, ({ requirementId }) => requirementId),
    tasks: differing(terms(earlier), terms(plan), ({ taskId }) => taskId),
  };
}

export interface Building {
  checkout: Checkout;
  plan: SealedPlan;
  /** The packages that it continues. */
  earlier: readonly Earlier[];
  tests: TaskTests;
  warnings: string[];
}

type Report = SignedRecord<Evaluation>;

/** What a package knew of each task that it had seen pass. A task that now says something else loses its proof. */
function proofsIn(content: ExecutionPackage, plan: SealedPlan): Map<string, TaskProof> {
  const changed = rewordedIn(content, plan);
  const reworded = new Set(
    [
      ...content.previouslyVerified.filter((one) => one.reworded),
      ...plan.tasks.filter(
        ({ taskId, requirementIds }) =>
          changed.tasks.has(taskId) || requirementIds.some((id) => changed.requirements.has(id)),
      ),
    ].map(({ taskId }) => taskId),
  );
  const tests = new Map(content.testProofs?.map((proof) => [proof.taskId, proof]));
  return new Map(
    [...content.completedTaskEvidence, ...content.previouslyVerified].map(({ taskId, evidenceDigest }) => [
      taskId,
      reworded.has(taskId)
        ? { taskId, evidenceDigest, reworded: true }
        : { taskId, evidenceDigest, tests: tests.get(taskId) },
    ]),
  );
}

const earlierProofs = ({ plan, earlier }: Building): Map<string, TaskProof> =>
  new Map(earlier.toReversed().flatMap(({ content }) => [...proofsIn(content, plan)]));

async function listedReport(checkout: Checkout, taskId: string, name: string): Promise<Report> {
  const record = await readRecord(checkout.workspace, name, 'report');
  const { evaluation: body, shortfalls } = await checkedEvaluation(checkout, record);
  // A report on other source is no fault of the call: its task stays pending.
  const shortfall = shortfallIn(shortfalls, 'source') ? undefined : shortfalls[0];
  if (shortfall)
    refuse(
      'package-completion-invalid',
      `Task ${quote(taskId)} cannot be completed by ${record.digest}. ${shortfall.message}`,
    );
  return { ...record, body };
}

/** The tasks that the caller says are done. One that its report does not complete is refused. */
export async function provenNow(building: Building, completed: NonNullable<Plan['completed']>): Promise<TaskProof[]> {
  const { checkout, plan, tests } = building;
  const tasks = new Map(plan.tasks.map((task) => [task.taskId, task]));
  const before = earlierProofs(building);
  const reports = new Map<string, Report>();
  const proofs: TaskProof[] = [];
  for (const { taskId, report: name } of completed) {
    const report = reports.get(name) ?? (await listedReport(checkout, taskId, name));
    reports.set(name, report);
    const task = tasks.get(taskId);
    const proof: TaskProof = { taskId, evidenceDigest: report.digest, report };
    if (task?.tests) {
      requireFitting(task, report);
      const known = before.get(taskId)?.tests;
      proof.tests = (await tests.recheck(task, report, known)) ? await tests.prove(task, report) : known;
    }
    proofs.push(proof);
  }
  return proofs;
}

/** The newest verdict on this source, if it is a PROMOTE that counts today. */
export async function newestPromotion(checkout: Checkout): Promise<Report | undefined> {
  const { workspace, source } = checkout;
  const { value: newest } = await verdictsOnSource(workspace, source).next();
  const record =
    newest?.decision === 'PROMOTE' ? await storedRecord(workspace, newest.report, ['evaluation']) : undefined;
  if (!record) return undefined;
  const { evaluation: body, shortfalls } = await checkedEvaluation(checkout, record);
  return shortfalls.length === 0 ? { ...record, body } : undefined;
}

/** The reports that could recheck a finished task: the earlier package's own, then this call's, then the store's newest. */
async function currentReports({ checkout, earlier }: Building, now: readonly TaskProof[]): Promise<Report[]> {
  const { workspace, source } = checkout;
  const given = [...earlier.flatMap(({ reports }) => reports), ...now.flatMap(({ report }) => report ?? [])];
  const reports: Report[] = [];
  for (const report of new Map(given.map((one) => [one.digest, one])).values()) {
    const shortfalls = await standingOf(workspace, source, { context: report.body.context, evaluation: report.body });
    if (shortfalls.length === 0) reports.push(report);
  }
  const newest = await newestPromotion(checkout);
  return newest ? [...reports, newest] : reports;
}

/** An earlier completion with the first report that completes its task on this source, if any does. */
async function rechecked(
  { tests, warnings }: Building,
  task: Task,
  proof: TaskProof,
  reports: readonly Report[],
): Promise<TaskProof> {
  const standing = reports.find(({ digest }) => digest === proof.evidenceDigest);
  let problem: string | undefined;
  for (const report of standing ? [standing, ...reports] : reports) {
    const unfit = attempt(() => requireFitting(task, report));
    if (unfit instanceof GatewrightError) problem = unfit.message;
    else {
      const lost = report === standing ? undefined : await tests.recheck(task, report, proof.tests);
      if (!lost) return { ...proof, evidenceDigest: report.digest, report };
      problem = `Task ${quote(task.taskId)} is open again: ${lost}.`;
    }
  }
  if (problem) warnings.push(problem);
  return proof;
}

/** Earlier completions carry over without being listed, and a report on this source rechecks them all. */
export async function provenEarlier(building: Building, now: readonly TaskProof[]): Promise<TaskProof[]> {
  const { tasks } = building.plan;
  const proofs = earlierProofs(building);
  const renewed = new Set(now.map(({ taskId }) => taskId));
  // A task that has gained an unfinished dependency is open again, and so is all that depends on it.
  for (let size = -1; size !== proofs.size; ) {
    size = proofs.size;
    for (const { taskId, dependsOn } of tasks)
      if (renewed.has(taskId) || dependsOn.some((id) => !proofs.has(id) && !renewed.has(id))) proofs.delete(taskId);
  }
  const reports = proofs.size > 0 ? await currentReports(building, now) : [];
  const carried: TaskProof[] = [];
  for (const task of tasks) {
    const proof = proofs.get(task.taskId);
    if (proof) carried.push(proof.reworded ? proof : await rechecked(building, task, proof, reports));
  }
  return carried;
}
