import type { ErrorCode } from './error-codes/index.js';
import { refuse } from './errors.js';
import { LIMITS } from './limits.js';
import { label } from './text.js';

export type JsonObject = Record<string, unknown>;

export function isObject(value: unknown): value is JsonObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** Reads a key that came from a user without reaching the prototype. */
export function own<T>(record: Readonly<Record<string, T>> | undefined, key: string): T | undefined {
  return record !== undefined && Object.hasOwn(record, key) ? record[key] : undefined;
}

/** Follows own keys and array indexes; undefined where the path ends early. */
export function dig(value: unknown, ...path: readonly string[]): unknown {
  let current = value;
  for (const key of path) {
    if (Array.isArray(current)) current = /^(0|[1-9]\d*)$/.test(key) ? current[Number(key)] : undefined;
    else current = isObject(current) ? own(current, key) : undefined;
  }
  return current;
}

/** The keys of an RFC 6901 pointer. */
export function pointerKeys(pointer: string): string[] {
  return pointer
    .split('/')
    .slice(1)
    .map((key) => key.replaceAll('~1', '/').replaceAll('~0', '~'));
}

export function mapValues<T, U>(
  record: Readonly<Record<string, T>>,
  map: (value: T, key: string) => U,
): Record<string, U> {
  return Object.fromEntries(Object.entries(record).map(([key, value]) => [key, map(value, key)]));
}

/** Calls `visit` on a value and on all that it holds. The path array is reused between calls. */
export function walkJson(
  value: unknown,
  visit: (value: unknown, path: readonly string[]) => void,
  path: string[] = [],
): void {
  visit(value, path);
  if (typeof value !== 'object' || value === null) return;
  for (const [key, child] of Object.entries(value)) {
    path.push(key);
    walkJson(child, visit, path);
    path.pop();
  }
}

export const PROTOTYPE_KEYS: readonly string[] = ['__proto__', 'prototype', 'constructor'];

const LONE_SURROGATE = /\p{Cs}/u;

/** Refuses a value that is too deep (cycles too), too large, or not representable as RFC 8785 JSON. */
export function checkShape(root: unknown, where: string, forbiddenKeys: readonly string[] = ['__proto__']): void {
  let values = 0;
  walkJson(root, (value, path) => {
    const fail = (code: ErrorCode, problem: string) =>
      refuse(code, `${where} at /${label(path.join('/'))}: ${problem}`);
    if (path.length > LIMITS.depth) fail('too-deep', `nested more than ${LIMITS.depth} levels; flatten it.`);
    if (++values > LIMITS.values) fail('too-large', `more than ${LIMITS.values} values; split it.`);
    if (forbiddenKeys.includes(path.at(-1) ?? '')) fail('forbidden-key', 'this key is not allowed; rename it.');
    if (typeof value === 'number' && !Number.isFinite(value)) fail('document-invalid', 'a number must be finite.');
    if ((typeof value === 'string' && LONE_SURROGATE.test(value)) || LONE_SURROGATE.test(path.at(-1) ?? ''))
      fail('document-invalid', 'the text has a lone surrogate.');
  });
}

export function deepFreeze<T>(value: T): T {
  walkJson(value, Object.freeze);
  return value;
}
