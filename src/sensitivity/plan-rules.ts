import { dig, isObject, PROTOTYPE_KEYS, pointerKeys, walkJson } from '../core/json.js';
import { firstRepeat, groupBy } from '../core/order.js';
import { quote } from '../core/text.js';
import { sameJson } from '../integrity/digest.js';
import type { InputEdit, QueryIdentity, SensitivityPlan } from './plan.js';
import type { Decided } from './policy-replay.js';

const REPLAY_PATH =
  /^\/ruleset\/spec\/(rules\/.+|(defaultOutcome|failureOutcome|conflict)(\/.*)?)$|^\/binding\/spec\/evaluations\/[^/]+\/(targets\/\d+\/acceptance|fallbackOn)(\/.*)?$/;
const IDENTITY_KEYS = ['adapter', 'adapterversion', 'model', 'requestedmodel', 'subagent', 'credentialref'];
const AUTHORITY_KEYS = [
  ...IDENTITY_KEYS,
  'credential',
  'executor',
  'permission',
  'permissions',
  'legalcandidates',
  ...PROTOTYPE_KEYS,
];
const UNSAFE_TEXT = /\$\{|=>|\b(function|require)\s*\(|process\.env|https?:\/\/|bearer\s|-----BEGIN|vault:|secret:/i;

/** The numbers that a change queries with: a bare one, or thresholds inside a replaced object. */
function queriedNumbers({ path, value }: InputEdit): { place: string; number: number }[] {
  const found: { place: string; number: number }[] = [];
  walkJson(value, (inner, keys) => {
    if (typeof inner === 'number' && (keys.length === 0 || /Bps$|^(priority|right)$/.test(keys.at(-1) ?? '')))
      found.push({ place: [path, ...keys].join('/'), number: inner });
  });
  return found;
}

export function numbersByPlace(plan: SensitivityPlan): number[][] {
  const places = groupBy(
    plan.variants.flatMap(({ changes }) => changes.flatMap(queriedNumbers)),
    ({ place }) => place,
  );
  return [...places.values()].map((queries) => [...new Set(queries.map(({ number }) => number))].sort((a, b) => a - b));
}

function* pathProblems(path: string, plan: SensitivityPlan): Generator<string> {
  const name = quote(path);
  if (!(plan.analysisKind === 'policy-replay' ? REPLAY_PATH.test(path) : path.startsWith('/input/')))
    yield `${plan.analysisKind} cannot change ${name}`;
  if (pointerKeys(path).some((key) => AUTHORITY_KEYS.includes(key.toLowerCase())))
    yield `${name} would change authority or a prototype`;
  if (plan.probeControl.prohibitMembershipQueries && /member|exists|subject|user|account/i.test(path))
    yield `${name} looks like a membership query`;
  if (!plan.pathDomains.some((domain) => domain.path === path)) yield `${name} has no domain`;
}

function valueProblem(value: unknown, plan: SensitivityPlan): string | undefined {
  let problem: string | undefined;
  walkJson(value, (inner, keys) => {
    const key = keys.at(-1) ?? '';
    if (typeof inner === 'string' && (inner.length > 2_048 || UNSAFE_TEXT.test(inner)))
      problem = 'text that is too long, or looks like code, a URL or a secret';
    if (typeof inner === 'object' && inner !== null && Object.keys(inner).length > 64) problem = 'more than 64 members';
    if (/credential|secret|token|password|privatekey/i.test(key) || PROTOTYPE_KEYS.includes(key))
      problem = 'a key that names a secret or a prototype';
    if (plan.analysisKind === 'policy-replay' && IDENTITY_KEYS.includes(key.toLowerCase()))
      problem = "a key that names a target's identity";
  });
  return problem;
}

function* changeProblems(change: InputEdit, plan: SensitivityPlan, source: Decided): Generator<string> {
  const { path, value } = change;
  const name = quote(path);
  const keys = pointerKeys(path);
  const last = keys.at(-1) ?? '';
  if (!plan.allowedPaths.includes(path)) {
    yield `${name} is not an approved path`;
    return;
  }
  if (!plan.pathDomains.some((domain) => domain.path === path && domain.values.some((one) => sameJson(one, value))))
    yield `a value for ${name} is outside its domain`;
  const problem = valueProblem(value, plan);
  if (problem) yield `a value for ${name} has ${problem}`;
  for (const [key, allowed] of [
    ['action', plan.authorization.authorizedActions],
    ['label', plan.authorization.authorizedLabels],
  ] as const) {
    const setsKey = plan.analysisKind === 'policy-replay' && last === key;
    const bare = setsKey ? value : undefined;
    const named = isObject(value) ? value[key] : bare;
    if (named !== undefined && !allowed.some((one) => one === named))
      yield `a value for ${name} names an unauthorised ${key}`;
  }
  if (queriedNumbers(change).some(({ number }) => number % plan.privacy.summaryPrecisionBps !== 0))
    yield `a number for ${name} is not a multiple of summaryPrecisionBps`;
  const parent = dig(source, ...keys.slice(0, -1));
  if (!(isObject(parent) || (Array.isArray(parent) && /^(0|[1-9]\d*)$/.test(last) && Number(last) <= parent.length)))
    yield `${name} has no parent in the source`;
}

/** Every reason to reject a plan before inference. None repeats a value. */
export function* planProblems(
  plan: SensitivityPlan,
  source: Decided,
  identity: QueryIdentity | undefined,
  now: Date,
): Generator<string> {
  const { variants, budgets, baselineStability, authorization } = plan;
  const ids = ['tenantId', 'workspaceId', 'projectId'] as const;
  if (plan.mode === 'disabled') yield 'the plan is disabled';
  if (identity?.principalId !== plan.actor.principalId || ids.some((id) => identity[id] !== plan[id]))
    yield "the plan's tenant, workspace, project or actor is not the authenticated one";
  if (ids.some((id) => plan.sourceSubject[id] !== plan[id])) yield 'the source subject belongs to another project';
  if (Date.parse(authorization.expiresAt) <= Math.max(now.getTime(), Date.parse(authorization.approvedAt)))
    yield 'the authorisation has expired';
  if (Date.parse(authorization.approvedAt) > now.getTime()) yield 'the authorisation is dated in the future';
  if (variants.length > budgets.maxVariants) yield `there are more than ${budgets.maxVariants} variants`;
  if (firstRepeat(variants.map(({ id }) => id)) !== undefined) yield 'two variants have the same id';
  if (variants.some(({ id }) => id.startsWith('baseline-'))) yield 'variant ids must not start with "baseline-"';
  if (firstRepeat(plan.pathDomains.map(({ path }) => path)) !== undefined) yield 'a path has two domains';
  if (baselineStability.repeats > budgets.maxBackendCalls) yield 'there are more repeats than maxBackendCalls';
  if (plan.analysisKind === 'policy-replay' && budgets.maxBackendCalls > 0)
    yield 'policy-replay takes no backend calls and no repeats';
  if (plan.analysisKind === 'input-reevaluation' && plan.privacy.egress !== 'no-external-egress')
    yield 'input-reevaluation needs egress no-external-egress';
  if (plan.privacy.differencing === 'deny' && numbersByPlace(plan).some((numbers) => numbers.length > 2))
    yield 'more than two numbers on one path is differencing';
  for (const path of plan.allowedPaths) yield* pathProblems(path, plan);
  for (const { id, changes } of variants) {
    if (
      changes.some(({ path }, at) =>
        changes.some((other, index) => index !== at && `${other.path}/`.startsWith(`${path}/`)),
      )
    )
      yield `the changes of ${quote(id)} overlap`;
    for (const change of changes) yield* changeProblems(change, plan, source);
  }
}
