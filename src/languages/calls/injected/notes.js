// The files of this folder are joined into one function's body, which runs once in a process of the user's tests.
/* global settings, builtIn */

const fs = builtIn('fs');
const { openSync, fstatSync, writeSync, closeSync } = fs;
const { stringify } = JSON;
const MOST_BYTES = 16 * 1024 * 1024;

/** Adds lines to the trial's notes. It never throws. */
export function note(kind, ...entries) {
  try {
    const file = openSync(settings.notes, 'a');
    if (fstatSync(file).size < MOST_BYTES)
      writeSync(file, entries.map((one) => `${kind} ${stringify(one)}\n`).join(''));
    closeSync(file);
  } catch {}
}
