import * as z from 'zod';
import { attempt, GatewrightError } from '../core/errors.js';
import { checkShape, dig, isObject } from '../core/json.js';
import { digestOf, sameJson } from '../integrity/digest.js';
import { type RulesetResult, rulesetResultSchema, usageSchema } from './decision.js';
import type { InputEdit } from './plan.js';
import { type Decided, reproduces } from './policy-replay.js';
import { pinOf } from './ruleset.js';

export type Spend = Record<'backendCalls' | 'tokens' | 'costMicros', number>;

export interface EvaluatorRequest {
  variantId: string;
  invocationId: string;
  receiptFingerprint: string;
  input: unknown;
  changes: readonly InputEdit[];
}

/** Returns a RulesetResult, or `{result, receiptFingerprint}`. An error that it throws may carry a `result` that shows the spend. */
export type Evaluator = (request: EvaluatorRequest, remainingMs: number) => unknown;

/** What a host's evaluator throws when its time is up. The backend may have been called, so nothing is known of the spend. */
export const TIMED_OUT = Symbol('the evaluator timed out');

export const NO_SPEND: Spend = { backendCalls: 0, tokens: 0, costMicros: 0 };

function attemptSpends(result: unknown): Spend[] | undefined {
  const evaluations = dig(result, 'spec', 'evaluations');
  const attempts = isObject(evaluations) ? Object.values(evaluations).map((one) => dig(one, 'spec', 'attempts')) : [];
  const parsed = z
    .array(z.array(z.object({ usage: usageSchema })).min(1))
    .min(1)
    .safeParse(attempts);
  return parsed.data?.flat().map(({ usage }) => ({
    backendCalls: 1,
    tokens: (usage.inputTokens ?? 0) + (usage.outputTokens ?? 0),
    costMicros: Math.ceil(Math.round((usage.costUsd ?? 0) * 1e9) / 1e3),
  }));
}

export const addSpend = (a: Spend, b: Spend): Spend => ({
  backendCalls: a.backendCalls + b.backendCalls,
  tokens: a.tokens + b.tokens,
  costMicros: a.costMicros + b.costMicros,
});

/** The most that one call could cost: every attempt of every alias, each as dear as the source's dearest. */
export function reservationFor({ ruleset, binding, result }: Decided): Spend {
  const backendCalls = binding.spec.maxAttempts * ruleset.spec.evaluations.length;
  const largest = (key: keyof Spend) => Math.max(0, ...(attemptSpends(result) ?? []).map((spend) => spend[key]));
  return { backendCalls, tokens: backendCalls * largest('tokens'), costMicros: backendCalls * largest('costMicros') };
}

type Reevaluation = { result: RulesetResult; spend: Spend } | { fault: string; spend: Spend | undefined };

/** Asks the evaluator, and accepts only a result of this very invocation. A fault is a fixed phrase, never the evaluator's own text. */
export async function reevaluate(
  source: Decided,
  evaluator: Evaluator,
  call: Omit<EvaluatorRequest, 'receiptFingerprint'>,
  remainingMs: number,
): Promise<Reevaluation> {
  const { invocationId, input } = call;
  const pins = { ruleset: pinOf(source.ruleset), binding: pinOf(source.binding) };
  const definitions = source.ruleset.spec.evaluations.map(({ decision }) => decision);
  const receiptFingerprint = digestOf({ invocationId, input, definitions, ...pins, policy: null, calibration: null });
  let reply: unknown;
  try {
    reply = await evaluator(structuredClone({ ...call, receiptFingerprint }), remainingMs);
  } catch (error) {
    if (error === TIMED_OUT) return { fault: 'evaluator-timed-out', spend: undefined };
    return { fault: 'evaluator-failed', spend: attemptSpends(dig(error, 'result'))?.reduce(addSpend) };
  }
  const returned = dig(reply, 'result') ?? reply;
  const spend = attemptSpends(returned)?.reduce(addSpend);
  const result =
    attempt(() => checkShape(returned, 'The result')) instanceof GatewrightError
      ? undefined
      : rulesetResultSchema.safeParse(returned).data;
  if (!result) return { fault: 'evaluator-result-malformed', spend };
  const specs = [result.spec, ...Object.values(result.spec.evaluations).map(({ spec }) => spec)];
  const inLine = specs.every(
    (spec) => spec.invocationId === invocationId && sameJson({ ruleset: spec.ruleset, binding: spec.binding }, pins),
  );
  if (!spend || !inLine || (dig(reply, 'receiptFingerprint') ?? receiptFingerprint) !== receiptFingerprint)
    return { fault: 'evaluator-lineage-mismatch', spend };
  return reproduces({ ...source, result, input })
    ? { result, spend }
    : { fault: 'evaluator-result-inconsistent', spend };
}
