import type { Outcome, Value } from '../../languages/calls/values.js';
import { isTagged } from '../../languages/calls/values.js';

export type Known = Exclude<Outcome, { unknown: string }>;

/** Arithmetic in another order may end in other last digits. */
const TOLERANCE = 1e-9;

export function numberIn(value: Value): number | undefined {
  if (typeof value === 'number') return value;
  return isTagged(value) && value.t === 'float' && /\d/.test(value.v) ? Number(value.v) : undefined;
}

const areSame = (a: readonly Value[], b: readonly Value[]) =>
  a.length === b.length && a.every((value, at) => isSameValue(value, b[at] ?? null));

function isSameValue(a: Value, b: Value): boolean {
  const x = numberIn(a);
  const y = numberIn(b);
  if (x !== undefined && y !== undefined)
    return (
      x === y || (!(Number.isSafeInteger(x) && Number.isSafeInteger(y)) && Math.abs(x - y) <= TOLERANCE * Math.abs(x))
    );
  if (Array.isArray(a) && Array.isArray(b)) return areSame(a, b);
  if (!isTagged(a) || !isTagged(b) || a.t !== b.t) return a === b;
  if ('items' in a && 'items' in b) return areSame(a.items, b.items);
  if (!('entries' in a && 'entries' in b)) return JSON.stringify(a) === JSON.stringify(b);
  const others = new Map(b.entries.map(([key, value]) => [JSON.stringify(key), value]));
  // The fields of an instance are its own affair, so only those that both versions have count.
  const isInstance = a.t === 'object';
  return (
    (isInstance || a.entries.length === b.entries.length) &&
    a.entries.every(([key, value]) => {
      const other = others.get(JSON.stringify(key));
      return other === undefined ? isInstance : isSameValue(value, other);
    })
  );
}

export function isSame(a: Known, b: Known): boolean {
  if ('error' in a || 'error' in b)
    return 'error' in a && 'error' in b && a.error === b.error && a.message === b.message;
  return (
    isSameValue(a.value, b.value) && (a.after === undefined || b.after === undefined || isSameValue(a.after, b.after))
  );
}

/**
 * `result`: the old code gave a value, and the new code does not give that one. `accepted`: the old code refused the
 * input itself, and the new code does not. Any other difference is `minor`, as where the old code only crashed.
 */
export function weightOf(old: Known, now: Known): 'result' | 'accepted' | 'minor' {
  // Sound code may use its random numbers in another way.
  if (old.drew || now.drew) return 'minor';
  if ('error' in old) return old.own && !('error' in now) ? 'accepted' : 'minor';
  return /NaN|"nan"/.test(JSON.stringify(old.value)) ? 'minor' : 'result';
}
