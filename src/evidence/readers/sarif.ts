import { dig } from '../../core/json.js';
import { quote } from '../../core/text.js';
import { addCounts, type Counts } from '../counts.js';
import type { DocumentFormat } from '../format.js';
import { findingsProvider, findingTables } from '../providers/findings.js';
import { asList, asNumber, asText, type Reading } from '../reading.js';
import { malformed } from '../source.js';

const LEVELS = ['error', 'warning', 'note', 'none'] as const;

const isSarif = (document: unknown): boolean =>
  Array.isArray(dig(document, 'runs')) && dig(document, 'version') !== undefined;

/** SARIF 2.1.0 section 3.52: a result names its rule by index or id, in the driver or in an extension. */
function ruleFinder(run: unknown): (result: unknown) => unknown {
  const driver = dig(run, 'tool', 'driver');
  const extensions = asList(dig(run, 'tool', 'extensions'));
  const byId = new Map(
    [...extensions, driver].flatMap((part) => asList(dig(part, 'rules'))).map((rule) => [dig(rule, 'id'), rule]),
  );
  return (result) => {
    const component = dig(result, 'rule', 'toolComponent');
    const part = component === undefined ? driver : extensions[asNumber(dig(component, 'index')) ?? -1];
    const index = asNumber(dig(result, 'ruleIndex') ?? dig(result, 'rule', 'index')) ?? -1;
    const id = asText(dig(result, 'ruleId') ?? dig(result, 'rule', 'id'));
    return asList(dig(part, 'rules'))[index] ?? byId.get(id) ?? byId.get(id?.replace(/\/[^/]*$/, ''));
  };
}

function isSuppressed(result: unknown): boolean {
  const statuses = asList(dig(result, 'suppressions')).map(
    (suppression) => dig(suppression, 'status') ?? dig(suppression, 'state'),
  );
  return statuses.length > 0 && !statuses.includes('rejected') && !statuses.includes('underReview');
}

function readSarif(document: unknown, reading: Reading): Counts {
  if (dig(document, 'version') !== '2.1.0') malformed(reading.name, 'only SARIF version 2.1.0 is read.');
  const runs = asList(dig(document, 'runs'));
  const counts = { total: 0, suppressed: 0, error: 0, warning: 0, note: 0, none: 0, runs: runs.length };
  for (const run of runs) {
    const tool = quote(asText(dig(run, 'tool', 'driver', 'name')) ?? 'the tool');
    const results = dig(run, 'results');
    if (asList(dig(run, 'invocations')).some((call) => dig(call, 'executionSuccessful') === false))
      reading.partial(`${tool} reports that it failed`);
    else if (!Array.isArray(results)) reading.partial(`${tool} has no results list, which means that it did not scan`);
    const ruleOf = ruleFinder(run);
    for (const result of asList(results)) {
      const failing = (dig(result, 'kind') ?? 'fail') === 'fail';
      const stated =
        dig(result, 'level') ??
        (failing ? (dig(ruleOf(result), 'defaultConfiguration', 'level') ?? 'warning') : 'none');
      const level =
        LEVELS.find((name) => name === asText(stated)?.toLowerCase()) ??
        malformed(reading.name, `result ${counts.total + 1} has a level that is not one of ${LEVELS.join(', ')}.`);
      counts.total++;
      counts[isSuppressed(result) ? 'suppressed' : level]++;
    }
  }
  addCounts(reading.table(findingTables).counts, counts);
  return counts;
}

export const sarif: DocumentFormat = {
  shape: 'document',
  name: 'sarif',
  provider: findingsProvider.id,
  recognises: isSarif,
  read: readSarif,
};
