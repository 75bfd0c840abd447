import { join } from 'node:path';
import { LIMITS } from '../core/limits.js';
import { sortedSet } from '../core/order.js';
import type { TrialSpec } from '../experiments/trial.js';
import { namesIn, readBounded, statOf, writeAtomically } from '../host/files.js';
import type { Scratch } from './trees/assemble.js';

// What a trial leaves for us beside its tree.

export const notesFileOf = ({ folder }: Scratch): string => join(folder, 'notes');

export const notesIn = (scratch: Scratch): string =>
  statOf(notesFileOf(scratch))
    ? readBounded(notesFileOf(scratch), "of the trial's notes", LIMITS.documentBytes).toString()
    : '';

/** Tells injected code which fault is on. */
export const switchOn = (scratch: Scratch, fault: TrialSpec['fault']): void =>
  writeAtomically(`${notesFileOf(scratch)}.fault`, fault ? `${fault.id} ${fault.mode}` : '');

const tracesOf = ({ folder }: Scratch) => join(folder, 'traces');

/** Node lists each script that it loaded in its coverage, and our `sitecustomize` does the same for Python. */
export const tracing = (scratch: Scratch): NodeJS.ProcessEnv => ({
  NODE_V8_COVERAGE: tracesOf(scratch),
  GATEWRIGHT_TRACES: tracesOf(scratch),
});

export function tracedReads(scratch: Scratch): string {
  const files = namesIn(tracesOf(scratch))
    .map((name) => readBounded(join(tracesOf(scratch), name), 'of a trace', LIMITS.jsonFileBytes).toString())
    .flatMap((text) => [...text.matchAll(/"file:\/\/([^"]+)"/g)].map(([, path = '']) => path));
  return sortedSet(files.filter((path) => !path.startsWith(scratch.folder))).join('\n');
}
