import { Ajv2020 } from 'ajv/dist/2020.js';
import { refuse } from '../core/errors.js';
import { isObject, type JsonObject, mapValues, own } from '../core/json.js';
import { compareText, firstRepeat } from '../core/order.js';
import { type Pin, parseAs } from '../core/schema.js';
import { quote } from '../core/text.js';
import { canonicalJson, digestOf, sameJson } from '../integrity/digest.js';
import { comparisonsIn, evaluatePredicate } from '../packs/predicate.js';
import {
  type DecisionBinding,
  decisionBindingSchema,
  type Ruleset,
  type RulesetResult,
  rulesetSchema,
} from './decision.js';

export const pinOf = (document: { metadata: { id: string; version: string } }): Pin => ({
  id: document.metadata.id,
  version: document.metadata.version,
  digest: digestOf(document),
});

const validators = new Map<string, (value: unknown) => boolean>();

/** Only local references resolve: the validator has no way to fetch another. */
export function fitsSchema(schema: JsonObject, value: unknown): boolean {
  const key = canonicalJson(schema);
  if (validators.size > 64) validators.clear();
  try {
    const validate =
      validators.get(key) ??
      new Ajv2020({ strict: false, logger: false, validateFormats: false }).compile({ ...schema, $async: false });
    validators.set(key, validate);
    return validate(value) === true;
  } catch {
    return refuse(
      'ruleset-invalid',
      'inputSchema and outputSchema must be JSON Schema 2020-12 with local references only.',
    );
  }
}

const aliasesUsedBy = ({ spec }: Ruleset) =>
  spec.rules
    .flatMap(({ when }) => comparisonsIn(when))
    .filter(({ left }) => left.source === 'decision')
    .map(({ left }) => left.alias ?? '');

export function parseRuleset(document: unknown, where = 'The ruleset'): Ruleset {
  const ruleset = parseAs(rulesetSchema, document, 'ruleset-invalid', where);
  const { rules, evaluations, composition, outputSchema, defaultOutcome, failureOutcome } = ruleset.spec;
  const aliases = evaluations.map(({ alias }) => alias);
  const repeated = firstRepeat(aliases) ?? firstRepeat(rules.map(({ id }) => id));
  if (repeated !== undefined) refuse('ruleset-invalid', `${where} has the alias or rule id ${quote(repeated)} twice.`);
  const unknown = aliasesUsedBy(ruleset).find((alias) => !aliases.includes(alias));
  if (unknown !== undefined) refuse('ruleset-invalid', `${where}: a rule reads the unknown alias ${quote(unknown)}.`);
  const fits = (outcome: unknown) => {
    if (composition === 'collect')
      return fitsSchema(
        isObject(outputSchema.items) ? { $defs: outputSchema.$defs ?? {}, ...outputSchema.items } : {},
        outcome,
      );
    return (
      composition === 'collect-count' ||
      (composition.startsWith('collect-') ? typeof outcome === 'number' : fitsSchema(outputSchema, outcome))
    );
  };
  const misfit =
    rules.find(({ outcome }) => !fits(outcome))?.id ??
    ([defaultOutcome, failureOutcome].every((outcome) => fitsSchema(outputSchema, outcome))
      ? undefined
      : 'default or failure');
  return misfit === undefined
    ? ruleset
    : refuse(
        'ruleset-invalid',
        `${where}: the outcome of ${quote(misfit)} does not fit outputSchema or the composition.`,
      );
}

export function parseDecisionBinding(document: unknown, ruleset: Ruleset, where = 'The binding'): DecisionBinding {
  const binding = parseAs(decisionBindingSchema, document, 'binding-invalid', where);
  const { evaluations } = binding.spec;
  if (!sameJson(binding.spec.ruleset, pinOf(ruleset))) refuse('pin-mismatch', `${where} pins another ruleset.`);
  if (!sameJson(Object.keys(evaluations).sort(), ruleset.spec.evaluations.map(({ alias }) => alias).sort()))
    refuse('binding-invalid', `${where} must have exactly the ruleset's aliases.`);
  const usesPolicy = Object.values(evaluations).some(({ targets }) =>
    targets.some(({ acceptance }) => acceptance.mode === 'primitive-policy'),
  );
  return usesPolicy && binding.apiVersion.endsWith('v1alpha1')
    ? refuse('binding-invalid', `${where}: primitive-policy needs v1alpha2.`)
    : binding;
}

const AGGREGATES: Record<string, (outcomes: unknown[]) => unknown> = {
  collect: (outcomes) => outcomes,
  'collect-count': (outcomes) => outcomes.length,
  'collect-sum': (outcomes) => outcomes.map(Number).reduce((sum, value) => sum + value),
  'collect-min': (outcomes) => Math.min(...outcomes.map(Number)),
  'collect-max': (outcomes) => Math.max(...outcomes.map(Number)),
};

export function composeRuleset(
  ruleset: Ruleset,
  input: unknown,
  evaluations: RulesetResult['spec']['evaluations'],
): Pick<RulesetResult['spec'], 'status' | 'reason' | 'outcome' | 'matchedRules'> {
  const { rules, composition, conflict, defaultOutcome, failureOutcome } = ruleset.spec;
  const decisions = mapValues(evaluations, ({ spec }) => spec);
  const allGood = Object.values(decisions).every(
    ({ status, acceptance }) => status === 'success' && (acceptance?.disposition ?? 'act') === 'act',
  );
  const allPresent = aliasesUsedBy(ruleset).every((alias) => {
    const found = own(decisions, alias);
    return (
      found?.alias === alias &&
      sameJson(found.decision, ruleset.spec.evaluations.find((one) => one.alias === alias)?.decision)
    );
  });
  if (!allGood || !allPresent)
    return { status: 'review', reason: 'evaluation-failed', outcome: failureOutcome, matchedRules: [] };

  const matches = rules
    .filter(({ when }) => evaluatePredicate(when, { input, decisions }) === true)
    .sort((a, b) => b.priority - a.priority || compareText(a.id, b.id));
  const [top] = matches;
  if (!top) return { status: 'defaulted', reason: 'no-match', outcome: defaultOutcome, matchedRules: [] };
  const deciding =
    composition === 'first-match' ? matches.filter(({ priority }) => priority === top.priority) : matches;
  const matchedRules = deciding.map(({ id }) => id);
  const aggregate = AGGREGATES[composition];
  if (aggregate)
    return {
      status: 'completed',
      reason: 'none',
      outcome: aggregate(deciding.map(({ outcome }) => outcome)),
      matchedRules,
    };
  const conflicting =
    composition === 'unique' ? deciding.length > 1 : deciding.some(({ outcome }) => !sameJson(outcome, top.outcome));
  if (!conflicting) return { status: 'completed', reason: 'none', outcome: top.outcome, matchedRules };
  return {
    status: conflict,
    reason: 'conflicting-outcomes',
    outcome: conflict === 'review' ? failureOutcome : undefined,
    matchedRules,
  };
}
