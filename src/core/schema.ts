import * as z from 'zod';
import type { ErrorCode } from './error-codes/index.js';
import { refuse } from './errors.js';
import { firstRepeat } from './order.js';
import { OUTCOMES } from './outcome.js';
import { label } from './text.js';

export const DIGEST_PATTERN = /^sha256:[0-9a-f]{64}$/;
export const digestSchema = z.string().regex(DIGEST_PATTERN, 'expected sha256: and 64 lower-case hex digits');
export const outcomeSchema = z.enum(OUTCOMES);
export const versionSchema = z.string().regex(/^\d+\.\d+\.\d+$/, 'expected a version such as 1.0.0');
export const instantSchema = z.iso.datetime({ offset: true });
export const countSchema = z.int().min(0);
export const pinSchema = z.strictObject({ id: z.string().min(1), version: versionSchema, digest: digestSchema });
export type Pin = z.infer<typeof pinSchema>;

export function uniqueList(item: z.ZodString) {
  return z.array(item).refine((values) => firstRepeat(values) === undefined, 'an entry is repeated');
}

function describeIssue(issue: z.core.$ZodIssue, prefix: readonly PropertyKey[] = []): string[] {
  const path = [...prefix, ...issue.path];
  // Of a union's branches, the one with the fewest complaints is the one that the author meant.
  const nearest = issue.code === 'invalid_union' ? issue.errors.toSorted((a, b) => a.length - b.length)[0] : undefined;
  if (nearest) return nearest.flatMap((inner) => describeIssue(inner, path));
  const message = label(issue.message.replace(/^Invalid input: /, ''), 300);
  return [path.length > 0 ? `${label(path.join('.'))}: ${message}` : message];
}

export const problemsOf = (error: z.ZodError): string[] => error.issues.flatMap((issue) => describeIssue(issue));

/** Parses a value, or refuses with the place of each of the first few problems. */
export function parseAs<S extends z.ZodType>(schema: S, value: unknown, code: ErrorCode, where: string): z.output<S> {
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  const problems = problemsOf(result.error);
  const rest = problems.length > 4 ? ` (and ${problems.length - 4} more)` : '';
  return refuse(code, `${where}: ${problems.slice(0, 4).join('; ')}${rest}`);
}
