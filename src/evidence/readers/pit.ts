import { posix } from 'node:path';
import { own } from '../../core/json.js';
import { quote } from '../../core/text.js';
import type { Counts } from '../counts.js';
import type { StreamFormat } from '../format.js';
import type { Mutant, MutatedFile } from '../providers/mutation.js';
import { addMutants, mutationProvider } from '../providers/mutation.js';
import type { Reading } from '../reading.js';
import { malformed, type ResultFile } from '../result-file.js';
import { readXml, wholeNumber, xmlRoot } from './xml.js';

/** The attribute "detected" is also true of mutants that never ran, so only the status counts. */
const PIT_FATES: Record<string, Mutant['fate']> = {
  KILLED: 'detected',
  TIMED_OUT: 'detected',
  SURVIVED: 'undetected',
  NO_COVERAGE: 'undetected',
  NON_VIABLE: 'invalid',
  RUN_ERROR: 'invalid',
  MEMORY_ERROR: 'invalid',
  EQUIVALENT: 'invalid',
  NOT_STARTED: 'pending',
  STARTED: 'pending',
};

async function readPit(input: ResultFile, reading: Reading): Promise<Counts> {
  const files = new Map<string, MutatedFile>();
  let fields: Record<string, string | undefined> = {};
  await readXml(input, {
    textOf: ['sourceFile', 'mutatedClass', 'mutatedMethod', 'lineNumber', 'mutator', 'index', 'description'],
    text(text, parents) {
      const name = parents.at(-1) ?? '';
      fields[name] = (fields[name] ?? '') + text.trim();
    },
    open(name, { status }) {
      if (name === 'mutation') fields = { status };
    },
    close(name) {
      if (name !== 'mutation') return;
      const {
        status = '',
        sourceFile = '',
        mutatedClass = '',
        mutatedMethod,
        lineNumber,
        mutator,
        index,
        description,
      } = fields;
      const fate = own(PIT_FATES, status) ?? malformed(input.name, `the status ${quote(status)} is not one of PIT's.`);
      const line = wholeNumber(lineNumber, input.name, "a mutation's line");
      // The file is named without its folder, which is the class's package.
      const path = posix.join(...mutatedClass.split('.').slice(0, -1), sourceFile);
      const file = files.get(path) ?? { mutants: new Map() };
      files.set(path, file);
      const key = [mutatedClass, mutatedMethod, line, mutator, index].join(' ');
      file.mutants.set(file.mutants.has(key) ? `${key} ${file.mutants.size}` : key, {
        first: line,
        last: line,
        fate,
        change: description ?? mutator ?? '',
      });
    },
  });
  return addMutants(reading, files, { style: 'jvm' });
}

export const pit: StreamFormat = {
  shape: 'stream',
  name: 'pit',
  provider: mutationProvider.id,
  recognises: (head) => xmlRoot(head) === 'mutations',
  read: readPit,
};
