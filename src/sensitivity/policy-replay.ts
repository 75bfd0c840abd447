import { own } from '../core/json.js';
import { compareText } from '../core/order.js';
import { sameJson } from '../integrity/digest.js';
import { applyAcceptance } from './acceptance.js';
import {
  type DecisionBinding,
  type DecisionOutput,
  type Primitive,
  primitiveSchema,
  type Ruleset,
  type RulesetResult,
  type Target,
} from './decision.js';
import { composeRuleset, pinOf } from './ruleset.js';

/** A decision as it was made. */
export interface Decided {
  ruleset: Ruleset;
  binding: DecisionBinding;
  result: RulesetResult;
  input: unknown;
}

type Routing = DecisionBinding['spec']['evaluations'][string];

function primitiveOf({ requiredCapabilities, acceptance }: Target, { value, uncertainty }: DecisionOutput): Primitive {
  const named = [
    ...requiredCapabilities,
    ...(acceptance.mode === 'primitive-policy' ? acceptance.rules.map((rule) => rule.primitive) : []),
  ];
  const [declared] = named.flatMap((name) => primitiveSchema.safeParse(name).data ?? []);
  if (declared) return declared;
  if (typeof value === 'string') return 'choice';
  const options = Object.keys(uncertainty?.distribution ?? { true: 1 });
  if (options.includes('true')) return 'truth-probability';
  return options.every((key) => /^\d+$/.test(key)) ? 'ordinal-score' : 'choice';
}

/** The value that an abstention dropped, where the stored evidence still shows it. */
function droppedValue(primitive: Primitive, { uncertainty, acceptance }: DecisionOutput): unknown {
  if (primitive !== 'choice')
    return own(acceptance?.values, primitive === 'truth-probability' ? 'yes-probability' : 'expected-score')?.value;
  return Object.entries(uncertainty?.distribution ?? {}).sort(([a, p], [b, q]) => q - p || compareText(a, b))[0]?.[0];
}

/** The index of the target behind the final attempt, or -1 unless exactly one matches. */
function producingTarget({ targets }: Routing, { attempts, status }: DecisionOutput): number {
  const last = status === 'success' ? attempts.findLast((one) => one.status === 'success') : attempts.at(-1);
  const [only, other] = targets.filter(
    ({ adapter, adapterVersion, model }) =>
      adapter === last?.adapter && adapterVersion === last.adapterVersion && model === last.requestedModel,
  );
  return only && !other ? targets.indexOf(only) : -1;
}

/** Whether the stored abstention is acceptance's own, as against the adapter's. */
function abstainedByAcceptance(target: Target, stored: DecisionOutput): boolean {
  if (stored.status !== 'abstained') return false;
  if (target.acceptance.mode === 'primitive-policy') return stored.acceptance !== undefined;
  return applyAcceptance(target.acceptance, primitiveOf(target, stored), stored).reason === stored.reason;
}

function accept(target: Target, source: Target, stored: DecisionOutput): DecisionOutput | undefined {
  if (stored.status !== 'success' && !abstainedByAcceptance(source, stored)) return stored;
  const primitive = primitiveOf(source, stored);
  const value = stored.status === 'success' ? stored.value : droppedValue(primitive, stored);
  const replayed = applyAcceptance(target.acceptance, primitive, { ...stored, value });
  // Without the value, neither an acceptance nor a policy that measures the value can be answered.
  const needsValue =
    replayed.status === 'success' || (target.acceptance.mode === 'primitive-policy' && stored.acceptance === undefined);
  return value === undefined && needsValue ? undefined : replayed;
}

/** One alias under changed routing. Undefined if the answer would need something that was never observed. */
function replayAlias(before: Routing, after: Routing, stored: DecisionOutput): DecisionOutput | undefined {
  const identities = ({ targets }: Routing) => targets.map((target) => ({ ...target, acceptance: undefined }));
  if (
    !sameJson(before.fallbackOn.toSorted(), after.fallbackOn.toSorted()) ||
    !sameJson(identities(before), identities(after))
  )
    return undefined;
  if (sameJson(before.targets, after.targets)) return stored;
  const at = producingTarget(before, stored);
  const source = before.targets[at];
  const target = after.targets[at];
  if (!source || !target) return undefined;
  const answeredEarlier = ({ adapter, model }: Target) =>
    stored.attempts
      .slice(0, -1)
      .some(
        (one) =>
          one.adapter === adapter && one.requestedModel === model && ['abstained', 'success'].includes(one.status),
      );
  if (
    before.targets
      .slice(0, at)
      .some((earlier, index) => !sameJson(earlier, after.targets[index]) && answeredEarlier(earlier))
  )
    return undefined;
  const replayed = sameJson(source, target) ? stored : accept(target, source, stored);
  const routedOn =
    replayed?.status === 'abstained' &&
    (after.fallbackOn.some((reason) => reason === replayed.reason) || replayed.acceptance?.disposition === 'fallback');
  const isNew =
    stored.status !== replayed?.status ||
    stored.reason !== replayed.reason ||
    stored.acceptance?.disposition !== replayed.acceptance?.disposition;
  return routedOn && isNew && at < after.targets.length - 1 ? undefined : replayed;
}

/** Whether the stored result follows from its own input, ruleset and binding. */
export function reproduces({ ruleset, binding, result, input }: Decided): boolean {
  const { status, reason, outcome, matchedRules, evaluations } = result.spec;
  const acceptedAlike = Object.entries(evaluations).every(([alias, { spec }]) => {
    const routing = own(binding.spec.evaluations, alias);
    const target = routing?.targets[producingTarget(routing, spec)];
    return routing !== undefined && (!target || (accept(target, target, spec) ?? spec).status === spec.status);
  });
  return (
    acceptedAlike && sameJson(composeRuleset(ruleset, input, evaluations), { status, reason, outcome, matchedRules })
  );
}

/** The result under a changed ruleset and binding, from the stored evidence alone. Undefined if that is not enough. */
export function replayPolicy(
  source: Decided,
  ruleset: Ruleset,
  binding: DecisionBinding,
  variantId: string,
): RulesetResult | undefined {
  const { result, input } = source;
  const pins = { ruleset: pinOf(ruleset), binding: pinOf(binding) };
  const evaluations: RulesetResult['spec']['evaluations'] = {};
  for (const [alias, stored] of Object.entries(result.spec.evaluations)) {
    const before = own(source.binding.spec.evaluations, alias);
    const after = own(binding.spec.evaluations, alias);
    const replayed = before && after && replayAlias(before, after, stored.spec);
    if (!replayed) return undefined;
    evaluations[alias] = { ...stored, spec: { ...replayed, ...pins } };
  }
  const spec = { ...result.spec, ...pins, evaluations, ...composeRuleset(ruleset, input, evaluations) };
  return { ...result, metadata: { ...result.metadata, id: `${result.metadata.id}-${variantId}` }, spec };
}
