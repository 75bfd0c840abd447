import type { ErrorCode } from '../../core/error-codes/index.js';
import { asRefusal } from '../../core/errors.js';

/** Failing to name a record is a refusal. Anything wrong with the record itself is a result. */
const NAMING_FAULTS: readonly ErrorCode[] = [
  'record-not-found',
  'file-not-found',
  'not-a-file',
  'path-outside-root',
  'too-large',
  'store-unavailable',
  'git-failed',
  'cancelled',
];

export function asFailure(error: unknown): { ok: false; code: string; message: string } {
  const { code, message } = asRefusal(error);
  if (NAMING_FAULTS.includes(code)) throw error;
  return { ok: false, code, message };
}
