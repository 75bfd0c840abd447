import * as z from 'zod';
import { dig, own, pointerKeys } from '../core/json.js';
import { sameJson } from '../integrity/digest.js';

export const pointerSchema = z
  .string()
  .max(1024)
  .regex(/^(\/([^~/]|~[01])*)*$/, 'expected an RFC 6901 pointer such as /a/b');

const comparisonSchema = z
  .strictObject({
    op: z.enum(['exists', 'eq', 'ne', 'lt', 'lte', 'gt', 'gte']),
    left: z.strictObject({
      source: z.enum(['input', 'decision']),
      alias: z.string().optional(),
      pointer: pointerSchema,
    }),
    right: z.unknown().optional(),
  })
  .refine(({ op, right }) => op === 'exists' || right !== undefined, 'every op but "exists" needs "right"');

export type Comparison = z.infer<typeof comparisonSchema>;
export type Predicate = Comparison | { all: Predicate[] } | { any: Predicate[] } | { not: Predicate };

export const predicateSchema: z.ZodType<Predicate> = z.lazy(() =>
  z.union([
    comparisonSchema,
    z.strictObject({ all: z.array(predicateSchema).min(1) }),
    z.strictObject({ any: z.array(predicateSchema).min(1) }),
    z.strictObject({ not: predicateSchema }),
  ]),
);

export type Truth = boolean | 'unknown';

export interface PredicateContext {
  input: unknown;
  decisions: Readonly<Record<string, unknown>>;
}

function compare({ op, left, right }: Comparison, context: PredicateContext): Truth {
  const source = left.source === 'input' ? context.input : own(context.decisions, left.alias ?? '');
  const value = dig(source, ...pointerKeys(left.pointer));
  if (op === 'exists') return value !== undefined;
  if (value === undefined) return 'unknown';
  if (op === 'eq' || op === 'ne') return sameJson(value, right) === (op === 'eq');
  const order = <T>(a: T, b: T) => ({ lt: a < b, lte: a <= b, gt: a > b, gte: a >= b })[op];
  if (typeof value === 'number' && typeof right === 'number') return order(value, right);
  return typeof value === 'string' && typeof right === 'string' ? order(value, right) : 'unknown';
}

/** Kleene's three-valued logic. */
export function evaluatePredicate(predicate: Predicate, context: PredicateContext): Truth {
  if ('op' in predicate) return compare(predicate, context);
  if ('not' in predicate) {
    const inner = evaluatePredicate(predicate.not, context);
    return inner === 'unknown' ? inner : !inner;
  }
  const decisive = 'any' in predicate;
  const truths = ('any' in predicate ? predicate.any : predicate.all).map((part) => evaluatePredicate(part, context));
  if (truths.includes(decisive)) return decisive;
  return truths.includes('unknown') ? 'unknown' : !decisive;
}

export function comparisonsIn(predicate: Predicate): Comparison[] {
  if ('op' in predicate) return [predicate];
  if ('not' in predicate) return comparisonsIn(predicate.not);
  return ('any' in predicate ? predicate.any : predicate.all).flatMap(comparisonsIn);
}
