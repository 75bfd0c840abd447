// Gives assertions a wrong value to expect, and notes whether they refuse it.
import { note } from './notes.js';

const MOST_TRIES = 3;
const tries = new Map();

export function other(id, right) {
  if (tries.get(id) > MOST_TRIES) return right;
  if (typeof right === 'number' && Number.isFinite(right)) return right + 1 + Math.floor(Math.abs(right) / 2);
  if (typeof right === 'function')
    return () => {
      try {
        right();
      } catch {}
    };
  if (typeof right === 'boolean') return !right;
  return typeof right === 'string' ? `~${right}~` : 'not the expected value';
}

/** A refusal goes on to the runner only if `isLoud`, so that the test gets to its next assertion. */
export function check(id, isLoud, assertion) {
  tries.set(id, (tries.get(id) || 0) + 1);
  if (tries.get(id) > MOST_TRIES) return assertion();
  function accepted(value) {
    note('check', { id, accepted: true });
    return value;
  }
  function refused(error) {
    note('check', { id, accepted: false, isLoud });
    if (isLoud) throw error;
  }
  let value;
  try {
    value = assertion();
  } catch (error) {
    return refused(error);
  }
  // Some assertion libraries throw at a property that they do not know.
  return Object(value) === value && 'then' in value ? value.then(accepted, refused) : accepted(value);
}
