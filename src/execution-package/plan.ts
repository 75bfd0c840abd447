import * as z from 'zod';
import { refuse } from '../core/errors.js';
import { LIMITS } from '../core/limits.js';
import { distinctBy, sortBy, sortedSet } from '../core/order.js';
import { quote, quoteSome } from '../core/text.js';
import { isPlaceholder } from './criteria.js';
import { contractFields, id, ids, positive, requirementFields, taskFields, text } from './fields.js';
import { requireDistinct, taskDepths } from './graph.js';
import { requirePortable } from './private-material.js';

const texts = z.union([z.array(text), text]);
const requirementSchema = z
  .strictObject(requirementFields)
  .partial()
  .extend({ requirementId: id, acceptanceCriteria: texts });
const taskSchema = z
  .strictObject({
    ...taskFields,
    requirementIds: ids,
    dependsOn: ids,
    verificationCommands: texts,
    doneCriteria: texts,
    notes: texts,
    /** Policy commands, and packs, that the report which completes the task must have used. */
    run: z.array(text),
    packs: z.array(text),
    /** Globs over the full names of the tests that prove it. */
    tests: z.union([z.array(text).min(1).max(100), text]),
  })
  .partial()
  .extend({ taskId: id });
const contractSchema = z.strictObject(contractFields).partial();

/** With `from`, all that the earlier package has may be left out. */
export const planSchema = contractSchema.extend({
  featureId: id.optional(),
  requirements: z.array(requirementSchema).max(LIMITS.tasks).optional(),
  tasks: z.array(taskSchema).max(LIMITS.tasks).optional(),
  completed: z.array(z.strictObject({ taskId: id, report: z.string().min(1) })).optional(),
});

export const sealedPlanSchema = contractSchema.extend({
  featureId: id,
  requirements: z.array(requirementSchema).min(1),
  tasks: z
    .array(
      taskSchema.extend({
        sequence: positive,
        requirementIds: ids.min(1),
        dependsOn: ids,
        verificationCommands: z.array(text),
        doneCriteria: z.array(text),
        tests: z.array(text).min(1).optional(),
      }),
    )
    .min(1),
});

export type Plan = z.infer<typeof planSchema>;
export type SealedPlan = z.infer<typeof sealedPlanSchema>;
export type Task = SealedPlan['tasks'][number];

/** Applies a plan on top of an earlier one. Nothing is dropped, and what completes a task can only grow. */
export function continuePlan(earlier: SealedPlan, plan: Plan): Plan {
  if (plan.featureId !== undefined && plan.featureId !== earlier.featureId)
    refuse('package-invalid', `The earlier package is for the feature ${quote(earlier.featureId)}.`);
  requireDistinct(
    (plan.tasks ?? []).map(({ taskId }) => taskId),
    'task',
    'package-task-invalid',
  );
  requireDistinct(
    (plan.requirements ?? []).map(({ requirementId }) => requirementId),
    'requirement',
    'package-requirement-invalid',
  );
  const requirements = new Map(earlier.requirements.map((one) => [one.requirementId, one]));
  for (const one of plan.requirements ?? [])
    requirements.set(one.requirementId, { ...requirements.get(one.requirementId), ...one });
  const tasks = new Map<string, NonNullable<Plan['tasks']>[number]>(earlier.tasks.map((task) => [task.taskId, task]));
  for (const task of plan.tasks ?? []) {
    const before = tasks.get(task.taskId);
    tasks.set(task.taskId, {
      ...before,
      ...task,
      run: [...(before?.run ?? []), ...(task.run ?? [])],
      packs: [...(before?.packs ?? []), ...(task.packs ?? [])],
    });
  }
  return {
    ...earlier,
    packageVersion: (earlier.packageVersion ?? 1) + 1,
    ...plan,
    requirements: [...requirements.values()],
    tasks: [...tasks.values()],
  };
}

/** A plan with the requirements and tasks that only other forks of it have. */
export function joinPlans(plan: SealedPlan, forks: readonly SealedPlan[]): SealedPlan {
  const foreign = forks.find(({ featureId }) => featureId !== plan.featureId);
  if (foreign) refuse('package-invalid', `A package to join is for the feature ${quote(foreign.featureId)}.`);
  const all = [plan, ...forks];
  const last = plan.tasks.reduce((most, { sequence }) => Math.max(most, sequence), 0);
  const added = distinctBy(
    all.flatMap(({ tasks }) => tasks),
    ({ taskId }) => taskId,
  ).slice(plan.tasks.length);
  return {
    ...Object.assign({}, ...all.toReversed()),
    packageVersion: Math.max(...all.map(({ packageVersion = 1 }) => packageVersion)),
    requirements: distinctBy(
      all.flatMap(({ requirements }) => requirements),
      ({ requirementId }) => requirementId,
    ),
    tasks: [...plan.tasks, ...added.map((task, at) => ({ ...task, sequence: last + at + 1 }))],
  };
}

/** Puts T-2 before T-10, in any locale. */
const naturally = (name: string) => `${name.replace(/\d+/g, (digits) => digits.padStart(16, '0'))} ${name}`;

function sealedRequirements({ requirements = [], tasks = [] }: Plan): SealedPlan['requirements'] {
  const covered = new Set(tasks.flatMap((task) => task.requirementIds ?? []));
  const uncovered = requirements.filter(
    ({ requirementId, priority = 'must' }) => priority === 'must' && !covered.has(requirementId),
  );
  if (uncovered.length > 0)
    refuse(
      'package-requirement-invalid',
      `No task covers ${quoteSome(uncovered.map(({ requirementId }) => requirementId))}. Add one, or set the priority to "should".`,
    );
  return sortBy(requirements, ({ requirementId }) => requirementId).map((requirement) => {
    const { requirementId, acceptanceCriteria } = requirement;
    const criteria = [acceptanceCriteria].flat();
    requireDistinct(criteria, `${requirementId} acceptance criterion`, 'package-requirement-invalid');
    if (criteria.length === 0 || criteria.some(isPlaceholder)) {
      refuse(
        'package-requirement-invalid',
        `The acceptanceCriteria of ${quote(requirementId)} say nothing that can be checked. Write WHEN … THEN … SHALL …, or the like.`,
      );
    }
    return {
      ...requirement,
      acceptanceCriteria: Array.isArray(acceptanceCriteria) ? criteria.sort() : acceptanceCriteria,
    };
  });
}

function sealedTasks({ requirements = [], tasks = [] }: Plan): Task[] {
  const nodes = tasks.map(({ run = [], packs = [], tests, ...task }) => {
    const {
      taskId,
      requirementIds = [],
      dependsOn = [],
      verificationCommands = [],
      doneCriteria = [],
      componentRefs,
    } = task;
    if (requirementIds.length === 0) refuse('package-task-invalid', `Task ${quote(taskId)} needs requirementIds.`);
    requireDistinct([doneCriteria].flat(), `${taskId} done criterion`, 'package-task-invalid');
    return {
      ...task,
      requirementIds: requirementIds.toSorted(),
      dependsOn: dependsOn.toSorted(),
      // Commands are steps, so their order stays.
      verificationCommands: [verificationCommands].flat(),
      doneCriteria: [doneCriteria].flat().sort(),
      ...(componentRefs && { componentRefs: sortedSet(componentRefs) }),
      ...(tests && { tests: sortedSet([tests].flat()) }),
      ...(run.length > 0 && { run: sortedSet(run) }),
      ...(packs.length > 0 && { packs: sortedSet(packs) }),
    };
  });
  const depths = taskDepths(nodes, requirements);
  const given = nodes.flatMap(({ sequence }) => sequence ?? []);
  requireDistinct(given.map(String), 'sequence', 'package-task-invalid');
  let last = given.reduce((most, sequence) => Math.max(most, sequence), 0);
  return nodes
    .map((task) => ({ task, depth: depths.get(task.taskId) ?? 0, name: naturally(task.taskId) }))
    .sort((a, b) => a.depth - b.depth || (a.name < b.name ? -1 : 1))
    .map(({ task }) => ({ ...task, sequence: task.sequence ?? ++last }))
    .sort((a, b) => a.sequence - b.sequence);
}

function asSet<T>(
  entries: T[] | undefined,
  what: string,
  key: (entry: T) => string,
  tidy = (entry: T) => entry,
): T[] | undefined {
  requireDistinct((entries ?? []).map(key), what);
  return entries && sortBy(entries, key).map(tidy);
}

/** Checks a plan and puts every set in order, so that equal content gives equal bytes. */
export function normalisePlan({ completed: _, ...plan }: Plan): SealedPlan {
  const { featureId, requirements = [], tasks = [], gates = [], completionCriteria = [] } = plan;
  if (featureId === undefined || requirements.length === 0 || tasks.length === 0)
    refuse('package-invalid', 'A plan needs a featureId, requirements and tasks.');
  requirePortable(plan);
  const required = new Set(requirements.map((one) => one.requirementId));
  const checks = new Set([...gates.map((one) => one.gateId), ...tasks.map((one) => one.taskId)]);
  for (const { criterionId, requirementIds, verificationRefs } of completionCriteria) {
    const dangling = [
      ...requirementIds.filter((one) => !required.has(one)),
      ...verificationRefs.filter((one) => !checks.has(one)),
    ];
    if (dangling.length > 0)
      refuse(
        'package-invalid',
        `The criterion ${quote(criterionId)} names ${quoteSome(dangling)}, which the plan does not have.`,
      );
  }
  const artifacts = (list: Plan['decisions']) => asSet(list, 'artifact', ({ artifactId }) => artifactId);
  return {
    ...plan,
    featureId,
    tasks: sealedTasks(plan),
    requirements: sealedRequirements(plan),
    projectIds: plan.projectIds?.toSorted(),
    requiredCapabilities: plan.requiredCapabilities?.toSorted(),
    approvalRequirements: plan.approvalRequirements?.toSorted(),
    decisions: artifacts(plan.decisions),
    contextRecipes: artifacts(plan.contextRecipes),
    discoveryEvidence: artifacts(plan.discoveryEvidence),
    dataPolicies: artifacts(plan.dataPolicies),
    seedSpecifications: artifacts(plan.seedSpecifications),
    roleRequirements: asSet(
      plan.roleRequirements,
      'role',
      ({ role }) => role,
      (role) => ({ ...role, capabilities: role.capabilities.toSorted() }),
    ),
    gates: asSet(plan.gates, 'gate', ({ gateId }) => gateId),
    probeEvidence: asSet(plan.probeEvidence, 'probe result', ({ resultDigest }) => resultDigest),
    completionCriteria: asSet(
      plan.completionCriteria,
      'criterion',
      ({ criterionId }) => criterionId,
      (one) => ({
        ...one,
        requirementIds: one.requirementIds.toSorted(),
        verificationRefs: one.verificationRefs.toSorted(),
      }),
    ),
  };
}
