import * as z from 'zod';
import { dig, isObject, type JsonObject, mapValues } from '../core/json.js';
import { countSchema, instantSchema, type Pin, pinSchema, uniqueList, versionSchema } from '../core/schema.js';
import { quote } from '../core/text.js';
import { sameJson } from '../integrity/digest.js';
import { pointerSchema } from '../packs/predicate.js';
import {
  budgetsSchema,
  nameSchema,
  pathDomainSchema,
  privacySchema,
  queryLimitsSchema,
  type SensitivityPolicy,
} from '../policy/sensitivity.js';
import { anyValue } from './decision.js';

const place = { tenantId: nameSchema, workspaceId: nameSchema, projectId: nameSchema };
const changeSchema = z.strictObject({ path: pointerSchema, value: anyValue });

export const sensitivityPlanSchema = z.strictObject({
  schemaVersion: z.literal('decision-sensitivity-plan/v1'),
  id: nameSchema,
  version: versionSchema,
  mode: z.enum(['shadow', 'disabled']),
  ...place,
  purpose: z.string().min(1).max(256),
  actor: z.strictObject({ principalId: nameSchema, authenticatedAt: instantSchema }),
  sourceSubject: z.strictObject({ ...place, subjectRef: nameSchema }),
  source: z.strictObject({
    ruleset: pinSchema,
    binding: pinSchema,
    result: pinSchema,
    evidencePins: z.array(pinSchema),
    policyPins: z.array(pinSchema),
  }),
  analysisKind: z.enum(['policy-replay', 'input-reevaluation']),
  allowedPaths: uniqueList(pointerSchema).min(1).max(64),
  pathDomains: z.array(pathDomainSchema).min(1).max(64),
  variants: z
    .array(z.strictObject({ id: nameSchema, changes: z.array(changeSchema).min(1).max(16) }))
    .min(1)
    .max(128),
  budgets: budgetsSchema,
  privacy: privacySchema,
  retention: z.strictObject({
    class: z.enum(['ephemeral', 'review-evidence']),
    deleteAfterEpochMs: countSchema,
    legalHold: z.boolean(),
  }),
  baselineStability: z.strictObject({ enabled: z.boolean(), repeats: countSchema.max(32) }),
  unchangedVariant: z.enum(['deduplicate', 'retain-control']),
  authorization: z.strictObject({
    authorizedLabels: z.array(z.string()),
    authorizedActions: z.array(z.string()),
    approvedAt: instantSchema,
    expiresAt: instantSchema,
  }),
  probeControl: queryLimitsSchema.extend({ windowId: nameSchema }),
  requestedMetrics: z
    .array(
      z.enum([
        'outcome-change',
        'acceptance-change',
        'rule-change',
        'distribution-distance',
        'minimum-threshold-change',
        'stability-repeat',
      ]),
    )
    .min(1),
  comparisonBaseline: z.enum(['source-result', 'stability-control']),
});

export type SensitivityPlan = z.infer<typeof sensitivityPlanSchema>;
export type InputEdit = z.infer<typeof changeSchema>;
export type QueryIdentity = Record<'tenantId' | 'workspaceId' | 'projectId' | 'principalId', string>;

const HOUR_MS = 3_600_000;

/** The most that the policy allows, with our defaults for what it leaves out. */
export function limitsOf(policy: SensitivityPolicy) {
  const { windowSeconds = 3_600, ...probeControl } = policy.probeControl ?? {};
  return {
    windowMs: windowSeconds * 1000,
    pathDomains: policy.pathDomains.map((domain) => ({ ...domain, sensitivity: domain.sensitivity ?? 'internal' })),
    budgets: {
      maxVariants: 32,
      maxBackendCalls: 64,
      maxTokens: 1_000_000,
      maxCostMicros: 1_000_000,
      concurrency: 1,
      deadlineMs: 600_000,
      ...policy.budgets,
    },
    privacy: { summaryPrecisionBps: 1, differencing: 'coarsen', ...policy.privacy },
    probeControl: {
      maxPerPrincipalSubjectPath: 16,
      maxReportsPerWindow: 16,
      prohibitMembershipQueries: true,
      ...probeControl,
    },
    authorization: { authorizedLabels: [] as string[], authorizedActions: [] as string[], ...policy.authorization },
  };
}

/** Fills in all that a draft leaves out. What it does say stands, to be checked like any other plan. */
export function completePlan(
  draft: JsonObject,
  policy: SensitivityPolicy,
  context: { identity: QueryIdentity; now: Date; pins: Record<'ruleset' | 'binding' | 'result', Pin> },
): JsonObject {
  const {
    identity: { principalId, ...ids },
    now,
    pins,
  } = context;
  const { pathDomains: approved, budgets, privacy, probeControl, authorization } = limitsOf(policy);
  const reevaluating = draft.analysisKind === 'input-reevaluation';
  const relevant = approved.filter(({ path }) => path.startsWith('/input/') === reevaluating);
  const pathDomains = relevant.length > 0 ? relevant : approved;
  const defaults: JsonObject = {
    schemaVersion: 'decision-sensitivity-plan/v1',
    id: 'draft',
    version: '1.0.0',
    mode: 'shadow',
    ...ids,
    purpose: 'Sensitivity review',
    actor: { principalId, authenticatedAt: now.toISOString() },
    sourceSubject: { ...ids, subjectRef: pins.result.digest },
    source: { ...pins, evidencePins: [], policyPins: [] },
    allowedPaths: (Array.isArray(draft.pathDomains) ? draft.pathDomains : pathDomains).map((domain) =>
      dig(domain, 'path'),
    ),
    pathDomains,
    budgets: reevaluating ? budgets : { ...budgets, maxBackendCalls: 0 },
    privacy: { egress: 'no-external-egress', redaction: 'hash-values', ...privacy },
    retention: { class: 'review-evidence', deleteAfterEpochMs: now.getTime() + 30 * 24 * HOUR_MS, legalHold: false },
    baselineStability: { enabled: Number(dig(draft, 'baselineStability', 'repeats')) > 0, repeats: 0 },
    unchangedVariant: 'retain-control',
    authorization: {
      approvedAt: now.toISOString(),
      expiresAt: new Date(now.getTime() + HOUR_MS).toISOString(),
      ...authorization,
    },
    probeControl: { windowId: 'current', ...probeControl },
    requestedMetrics: ['outcome-change'],
    comparisonBaseline: 'source-result',
  };
  return {
    ...defaults,
    ...mapValues(draft, (value, key) =>
      isObject(value) && isObject(defaults[key]) ? { ...defaults[key], ...value } : value,
    ),
  };
}

/** Each way in which a plan asks for more than the policy grants. */
export function* widenings(plan: SensitivityPlan, policy: SensitivityPolicy): Generator<string> {
  const limits = limitsOf(policy);
  const levels = pathDomainSchema.shape.sensitivity.options;
  for (const { path, values, sensitivity } of plan.pathDomains) {
    const approved = limits.pathDomains.find((domain) => domain.path === path);
    if (!approved) yield `the policy does not approve the path ${quote(path)}`;
    else if (!values.every((value) => approved.values.some((other) => sameJson(value, other))))
      yield `the domain of ${quote(path)} has a value that the policy does not approve`;
    else if (levels.indexOf(sensitivity) < levels.indexOf(approved.sensitivity))
      yield `${quote(path)} is ${approved.sensitivity} in the policy`;
  }
  for (const section of ['budgets', 'probeControl'] as const) {
    for (const [name, most] of Object.entries(limits[section])) {
      if (typeof most === 'number' && Number(dig(plan[section], name)) > most)
        yield `${section}.${name} is above the policy's ${most}`;
    }
  }
  if (plan.privacy.summaryPrecisionBps % limits.privacy.summaryPrecisionBps !== 0)
    yield `summaryPrecisionBps must be a multiple of the policy's ${limits.privacy.summaryPrecisionBps}`;
  if (limits.privacy.differencing === 'deny' && plan.privacy.differencing !== 'deny')
    yield 'the policy denies differencing';
  if (limits.probeControl.prohibitMembershipQueries && !plan.probeControl.prohibitMembershipQueries)
    yield 'the policy prohibits membership queries';
  for (const list of ['authorizedLabels', 'authorizedActions'] as const) {
    if (!plan.authorization[list].every((name) => limits.authorization[list].includes(name)))
      yield `${list} has an entry that the policy does not`;
  }
  const { expiresAt } = limits.authorization;
  if (expiresAt && Date.parse(plan.authorization.expiresAt) > Date.parse(expiresAt))
    yield `the policy's authorisation ends at ${expiresAt}`;
}
