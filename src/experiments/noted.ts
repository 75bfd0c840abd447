import type * as z from 'zod';
import type { TrialResult } from './trial.js';

/** The entries of one kind that injected code noted as JSON. A process that was ended may have left half a line. */
export function entriesIn<T>({ notes }: TrialResult, kind: string, schema: z.ZodType<T>): T[] {
  return notes.split('\n').flatMap((line) => {
    try {
      return line.startsWith(`${kind} `) ? [schema.parse(JSON.parse(line.slice(kind.length)))] : [];
    } catch {
      return [];
    }
  });
}
