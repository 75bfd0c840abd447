import * as z from 'zod';
import type { ErrorCode } from '../core/error-codes/index.js';
import { refuse } from '../core/errors.js';
import { own } from '../core/json.js';
import { firstRepeat } from '../core/order.js';
import { digestSchema, parseAs, uniqueList } from '../core/schema.js';
import { quote } from '../core/text.js';
import { bindingsSchema } from './bindings.js';
import { completionSchema, contractFields, requirementFields, taskFields } from './fields.js';
import { pendingTaskSchema, requireDistinct } from './graph.js';

// The field rules of Verchestra's packages. They are narrower than those of our own plans.

const id = z.string().regex(/^[A-Za-z0-9][\w.:@/+-]{0,511}$/, 'expected an id of ASCII letters, digits and ._:@/+-');
const textOf = (most: number) =>
  z
    .string()
    .max(most)
    .regex(/\S/, 'expected some text')
    .refine((value) => [...value].every((character) => character >= ' '), 'control characters are not allowed');
const text = textOf(2048);
const set = uniqueList(id).min(1);
const instant = z.iso.datetime({ precision: 3 });

const keyedList = <Key extends string, Row extends z.ZodType<Record<Key, string>>>(key: Key, row: Row) =>
  z.array(row).refine((rows) => firstRepeat(rows.map((one) => one[key])) === undefined, `a ${key} is repeated`);
const artifacts = keyedList('artifactId', z.strictObject({ artifactId: id, digest: digestSchema }));
const probe = contractFields.probeEvidence.unwrap().element.safeExtend({ producingRunId: id, protectedResultRef: id });

/** The fields are in the order in which the original checks them, since the first fault decides the code. */
const payloadSchema = z.strictObject({
  schemaVersion: z.literal([1, 2]),
  bindings: bindingsSchema.extend({
    sourceState: z
      .record(id, digestSchema)
      .refine((state) => Object.keys(state).length > 0, 'expected at least one entry'),
  }),
  requirements: keyedList(
    'requirementId',
    z.strictObject({
      ...requirementFields,
      requirementId: z.string().regex(/^VES-[A-Z]{3}-\d{3}$/),
      acceptanceCriteria: textOf(4096).regex(/\bWHEN\b.*\bTHEN\b.*\bSHALL\b/),
      independentTest: text,
    }),
  ).min(1),
  tasks: keyedList(
    'taskId',
    z.strictObject({
      ...taskFields,
      taskId: id,
      requirementIds: set,
      dependsOn: uniqueList(id),
      componentRefs: z.array(text).min(1),
      verificationCommands: z.array(text).min(1),
      doneCriteria: z.array(text).min(1),
      expectedCommit: textOf(256),
    }),
  ).min(1),
  completedTaskEvidence: z.array(completionSchema.extend({ taskId: id })),
  ...contractFields,
  workspaceId: id,
  featureId: id,
  createdByRunId: id,
  createdAt: instant,
  projectIds: set,
  requiredCapabilities: set,
  approvalRequirements: set,
  decisions: artifacts,
  contextRecipes: artifacts,
  discoveryEvidence: artifacts,
  dataPolicies: artifacts,
  seedSpecifications: artifacts,
  roleRequirements: keyedList(
    'role',
    contractFields.roleRequirements.element.extend({ role: id, capabilities: set }),
  ).min(1),
  gates: keyedList('gateId', z.strictObject({ gateId: id, command: text, evidenceRequired: z.boolean() })).min(1),
  probeEvidence: keyedList('resultDigest', probe).min(1).optional(),
  completionCriteria: z.array(z.strictObject({ criterionId: id, requirementIds: set, verificationRefs: set })).min(1),
  canonicalLocation: z.strictObject({ gitOwnerId: digestSchema, logicalPath: textOf(1024) }),
  pendingTasks: z.array(pendingTaskSchema.omit({ previouslyVerified: true })),
});
export type OriginalPackage = z.infer<typeof payloadSchema>;

/** For each list with a code of its own, the fields whose rules count under it. A wrong type or enum elsewhere does not. */
const LIST_CODES: Record<string, { code: ErrorCode; fields: string[] }> = {
  requirements: {
    code: 'package-requirement-invalid',
    fields: ['requirementId', 'acceptanceCriteria', 'assumptionState'],
  },
  tasks: { code: 'package-task-invalid', fields: ['componentRefs', 'verificationCommands', 'doneCriteria'] },
  completedTaskEvidence: { code: 'package-completion-invalid', fields: ['result'] },
};

function codeOfIssue({ path: [list, , field, ...inner] }: z.core.$ZodIssue): ErrorCode {
  const rules = own(LIST_CODES, String(list));
  return rules && inner.length === 0 && (field === undefined || rules.fields.includes(String(field)))
    ? rules.code
    : 'package-invalid';
}

function requireReferences({ tasks, requirements, completionCriteria, canonicalLocation }: OriginalPackage): void {
  requireDistinct(
    tasks.map(({ sequence }) => String(sequence)),
    'sequence',
    'package-task-invalid',
  );
  for (const { taskId, dependsOn } of tasks)
    if (dependsOn.includes(taskId)) refuse('package-task-invalid', `Task ${quote(taskId)} depends on itself.`);
  const known = new Set(requirements.map(({ requirementId }) => requirementId));
  for (const { criterionId, requirementIds } of completionCriteria)
    if (!requirementIds.every((one) => known.has(one)))
      refuse('package-invalid', `The criterion ${quote(criterionId)} names an unknown requirement.`);
  if (!contractFields.canonicalLocation.safeParse(canonicalLocation).success)
    refuse('package-local-path', 'canonicalLocation.logicalPath is not a relative path.');
}

export function parseOriginalPayload(payload: unknown): OriginalPackage {
  const issues = payloadSchema.safeParse(payload).error?.issues ?? [];
  const first = issues.find(({ path }) => path.length === 0) ?? issues[0];
  const content = parseAs(payloadSchema, payload, first ? codeOfIssue(first) : 'package-invalid', 'The package');
  requireReferences(content);
  return content;
}
