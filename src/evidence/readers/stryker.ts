import { dig, isObject, own } from '../../core/json.js';
import { quote } from '../../core/text.js';
import type { Counts } from '../counts.js';
import type { DocumentFormat } from '../format.js';
import type { Mutant, MutatedFile } from '../providers/mutation.js';
import { addMutants, mutationProvider } from '../providers/mutation.js';
import type { Reading } from '../reading.js';
import { asList, asNumber, asText } from '../reading.js';
import { malformed } from '../result-file.js';

const STRYKER_FATES: Record<string, Mutant['fate']> = {
  Killed: 'detected',
  Timeout: 'detected',
  Survived: 'undetected',
  NoCoverage: 'undetected',
  CompileError: 'invalid',
  RuntimeError: 'invalid',
  Ignored: 'ignored',
  Pending: 'pending',
};

function readStryker(document: unknown, reading: Reading): Counts {
  if (!/^[12](\.|$)/.test(String(dig(document, 'schemaVersion'))))
    malformed(reading.name, 'only versions 1 and 2 of the mutation report schema are read.');
  const files = new Map<string, MutatedFile>();
  for (const [path, file] of Object.entries(Object(dig(document, 'files')))) {
    const mutants = new Map<string, Mutant>();
    for (const mutant of asList(dig(file, 'mutants'))) {
      const where = `${reading.name}: a mutant of ${quote(path)}`;
      const first = asNumber(dig(mutant, 'location', 'start', 'line')) ?? malformed(where, 'it has no place.');
      const fate =
        own(STRYKER_FATES, String(dig(mutant, 'status'))) ??
        malformed(where, `its status is not one of ${Object.keys(STRYKER_FATES).join(', ')}.`);
      const change = [dig(mutant, 'mutatorName'), dig(mutant, 'replacement')].filter(Boolean).join(': ');
      // A mutant that empties a whole block tells little of one line in it, and would pad the score of that line.
      const last =
        dig(mutant, 'mutatorName') === 'BlockStatement'
          ? first
          : (asNumber(dig(mutant, 'location', 'end', 'line')) ?? first);
      const key = `${JSON.stringify(dig(mutant, 'location'))} ${change}`;
      mutants.set(mutants.has(key) ? `${key} ${mutants.size}` : key, { first, last, fate, change });
    }
    files.set(path, { mutants, source: asText(dig(file, 'source')) });
  }
  return addMutants(reading, files, { roots: [asText(dig(document, 'projectRoot')) ?? []].flat() });
}

/** mutation-testing-report-schema, which Stryker writes for JavaScript, C# and Scala. */
export const stryker: DocumentFormat = {
  shape: 'document',
  name: 'stryker',
  provider: mutationProvider.id,
  recognises: (document) => dig(document, 'schemaVersion') !== undefined && isObject(dig(document, 'files')),
  read: readStryker,
};
