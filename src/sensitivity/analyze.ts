import { refuse } from '../core/errors.js';
import { checkShape, dig, pointerKeys } from '../core/json.js';
import { parseAs } from '../core/schema.js';
import { quote } from '../core/text.js';
import { sameJson } from '../integrity/digest.js';
import type { SensitivityPolicy } from '../policy/sensitivity.js';
import { rulesetResultSchema } from './decision.js';
import { type InputEdit, type QueryIdentity, type SensitivityPlan, sensitivityPlanSchema, widenings } from './plan.js';
import { planProblems } from './plan-rules.js';
import { type Decided, replayPolicy, reproduces } from './policy-replay.js';
import { changesSomething, chargeFor, type QueryCharge, queryRefusal } from './query-charges.js';
import type { Spend } from './reevaluation.js';
import { addSpend, type Evaluator, NO_SPEND, reevaluate, reservationFor } from './reevaluation.js';
import { type Reporting, type RowFacts, type Run, reportOf, rowOf } from './report.js';
import type { SensitivityReport } from './report-schema.js';
import { fitsSchema, parseDecisionBinding, parseRuleset, pinOf } from './ruleset.js';

export interface SensitivityInput extends Record<'plan' | keyof Decided, unknown> {
  /** From the host's own authentication, never from the plan. */
  probeIdentity: QueryIdentity;
  /** Records the charge unless `refusal` finds fault with it, atomically, for this identity's current window. Returns that fault. */
  chargeProbes(
    charge: QueryCharge,
    refusal: (earlier: readonly QueryCharge[]) => string | undefined,
  ): Promise<string | undefined>;
  digestKey: Uint8Array;
  now(): Date;
  /** Unique to this run; it goes into each invocation id. */
  runId: string;
  evaluator?: Evaluator | undefined;
  /** What the plan may not exceed. */
  policy?: SensitivityPolicy;
}

export function parseDecided(documents: Record<keyof Decided, unknown>): Decided {
  const { input } = documents;
  for (const name of ['ruleset', 'binding', 'result', 'input'] as const) checkShape(documents[name], name);
  const ruleset = parseRuleset(documents.ruleset);
  const binding = parseDecisionBinding(documents.binding, ruleset);
  const result = parseAs(rulesetResultSchema, documents.result, 'result-invalid', 'The result');
  if (!sameJson([result.spec.ruleset, result.spec.binding], [pinOf(ruleset), pinOf(binding)]))
    refuse('pin-mismatch', 'The result comes from another ruleset or binding.');
  if (!fitsSchema(ruleset.spec.inputSchema, input))
    refuse('input-invalid', "The input does not fit the ruleset's inputSchema.");
  const decided = { ruleset, binding, result, input };
  return reproduces(decided)
    ? decided
    : refuse(
        'replay-mismatch',
        'An unchanged replay does not give the stored result, so it did not come from this input, ruleset and binding.',
      );
}

/** The source with a variant's changes. One that makes a document invalid is refused. */
function varied(source: Decided, variantId: string, changes: readonly InputEdit[]): Omit<Decided, 'result'> {
  const copy = structuredClone({ ruleset: source.ruleset, binding: source.binding, input: source.input });
  for (const { path, value } of changes) {
    const keys = pointerKeys(path);
    Object.assign(dig(copy, ...keys.slice(0, -1)) ?? {}, { [keys.at(-1) ?? '']: structuredClone(value) });
  }
  const where = `Variant ${quote(variantId)}`;
  const ruleset = parseRuleset(copy.ruleset, where);
  if (!fitsSchema(ruleset.spec.inputSchema, copy.input))
    refuse('input-invalid', `${where} gives an input that does not fit the ruleset's inputSchema.`);
  return {
    ruleset,
    input: copy.input,
    binding: parseDecisionBinding(
      { ...copy.binding, spec: { ...copy.binding.spec, ruleset: pinOf(ruleset) } },
      ruleset,
      where,
    ),
  };
}

type Step = Pick<RowFacts, 'variantId' | 'kind' | 'changes'> & { documents: Omit<Decided, 'result'> };

function stepsOf({ baselineStability: { enabled, repeats }, variants }: SensitivityPlan, source: Decided): Step[] {
  return [
    ...Array.from(
      { length: enabled ? repeats : 0 },
      (_, at): Step => ({
        variantId: `baseline-${at + 1}`,
        kind: 'baseline-stability',
        changes: [],
        documents: source,
      }),
    ),
    ...variants.map(
      ({ id, changes }): Step => ({
        variantId: id,
        changes,
        documents: varied(source, id, changes),
        kind: changes.some((change) => changesSomething(source, change)) ? 'variant' : 'unchanged-control',
      }),
    ),
  ];
}

const exceeds = ({ backendCalls, tokens, costMicros }: Spend, budgets: SensitivityPlan['budgets']): boolean =>
  backendCalls > budgets.maxBackendCalls || tokens > budgets.maxTokens || costMicros > budgets.maxCostMicros;

async function runSteps(
  steps: readonly Step[],
  source: Decided,
  reporting: Reporting,
  { evaluator, now, runId }: SensitivityInput,
): Promise<Run> {
  const { budgets, id, analysisKind } = reporting.plan;
  const run: Run = { status: 'completed', rows: [], spend: NO_SPEND, warnings: [] };
  const deadline = now().getTime() + budgets.deadlineMs;
  const reservation = reservationFor(source);
  const stopped = (empty: Run['status']): Run => ({ ...run, status: run.rows.length > 0 ? 'partial' : empty });
  for (const [at, step] of steps.entries()) {
    const { variantId, changes, documents } = step;
    if (now().getTime() >= deadline) return stopped('budget-exhausted');
    if (step.kind === 'unchanged-control')
      run.rows.push(rowOf(reporting, { ...step, inference: 'deduplicated-control' }));
    else if (analysisKind === 'policy-replay' || !evaluator) {
      const result = replayPolicy(source, documents.ruleset, documents.binding, variantId);
      run.rows.push(
        rowOf(reporting, { ...step, result, inference: result ? 'reused-stored-evidence' : 'unreplayable' }),
      );
    } else {
      const isUnfunded = [budgets.maxBackendCalls, budgets.maxTokens, budgets.maxCostMicros].includes(0);
      if (isUnfunded || exceeds(addSpend(run.spend, reservation), budgets)) return stopped('budget-exhausted');
      // The plan's id is shortened first, so that the cut never removes what makes the invocation unique.
      const invocationId = `sens-${id.slice(0, 48)}-${runId}-${at}-${variantId}`.slice(0, 160);
      const outcome = await reevaluate(
        source,
        evaluator,
        { variantId, invocationId, input: documents.input, changes },
        deadline - now().getTime(),
      );
      run.spend = addSpend(run.spend, outcome.spend ?? reservation);
      if ('fault' in outcome)
        return {
          ...stopped('failed'),
          warnings: [...(outcome.spend ? [] : ['spend-unknown-reserved']), 'partial-failure', outcome.fault],
        };
      run.rows.push(rowOf(reporting, { ...step, ...outcome, inference: 'new-invocation' }));
      // A call can cost more than was reserved for it.
      if (exceeds(run.spend, budgets)) return { ...stopped('budget-exhausted'), warnings: ['budget-overspent'] };
    }
  }
  return run;
}

/** Budgets are charged only after every other check has passed, and nothing is inferred before they are. */
export async function analyze(input: SensitivityInput): Promise<SensitivityReport> {
  checkShape(input.plan, 'The plan');
  const plan = parseAs(sensitivityPlanSchema, input.plan, 'plan-invalid', 'The plan');
  const source = parseDecided(input);
  const stale = (['ruleset', 'binding', 'result'] as const).find(
    (name) => !sameJson(plan.source[name], pinOf(source[name])),
  );
  if (stale) refuse('pin-mismatch', `The plan pins another ${stale}.`);
  const reporting = { plan, source: source.result, digestKey: input.digestKey };
  const rejected = (warnings: string[]) =>
    reportOf(reporting, { status: 'rejected', rows: [], spend: NO_SPEND, warnings }, input.now());

  const problems = new Set([
    ...(input.policy ? widenings(plan, input.policy) : []),
    ...planProblems(plan, source, input.probeIdentity, input.now()),
  ]);
  if (plan.analysisKind === 'input-reevaluation' && !input.evaluator)
    problems.add('input-reevaluation needs an evaluator, and there is none');
  if (problems.size > 0) return rejected([...problems]);
  const steps = stepsOf(plan, source);
  const charge = chargeFor(plan, source);
  const refusal = await input.chargeProbes(charge, (earlier) => queryRefusal(charge, earlier, plan.probeControl));
  return refusal
    ? rejected([refusal])
    : reportOf(reporting, await runSteps(steps, source, reporting, input), input.now());
}
