import { posix } from 'node:path';
import { unescape as unescapeUri } from 'node:querystring';
import { dig, isObject } from '../../core/json.js';
import { quote } from '../../core/text.js';
import { addCounts, type Counts } from '../counts.js';
import type { DocumentFormat } from '../format.js';
import { findingsProvider, findingTables } from '../providers/findings.js';
import { asList, asNumber, asText, type Reading } from '../reading.js';
import { malformed } from '../result-file.js';

const LEVELS = ['error', 'warning', 'note', 'none'] as const;

const isSarif = (document: unknown): boolean =>
  dig(document, 'version') === undefined
    ? isObject(dig(asList(dig(document, 'runs'))[0], 'tool'))
    : isObject(document) && (Array.isArray(document.runs) || document.runs === null);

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

const describedBy = (reference: unknown, descriptors: readonly unknown[]) =>
  descriptors[asNumber(dig(reference, 'index')) ?? -1] ??
  descriptors.find((one) => dig(one, 'id') !== undefined && dig(one, 'id') === dig(reference, 'id'));

/** Section 3.20.5: an invocation may give a rule another level than its default. */
function overriddenLevels(run: unknown): Map<unknown, unknown> {
  const rules = asList(dig(run, 'tool', 'driver', 'rules'));
  return new Map(
    asList(dig(run, 'invocations'))
      .flatMap((call) => asList(dig(call, 'ruleConfigurationOverrides')))
      .map((one) => [
        dig(one, 'descriptor', 'id') ?? dig(describedBy(dig(one, 'descriptor'), rules), 'id'),
        dig(one, 'configuration', 'level'),
      ]),
  );
}

/** Why a run's results are not those of a whole scan. Some tools call every run successful, and say the rest in a notification. */
function failureOf(run: unknown): string | undefined {
  const invocations = asList(dig(run, 'invocations'));
  const notifications = invocations.flatMap((call) => [
    ...asList(dig(call, 'toolExecutionNotifications')),
    ...asList(dig(call, 'toolConfigurationNotifications')),
  ]);
  const descriptors = asList(dig(run, 'tool', 'driver', 'notifications'));
  const levelOf = (one: unknown) =>
    dig(one, 'level') ?? dig(describedBy(dig(one, 'descriptor'), descriptors), 'defaultConfiguration', 'level');
  const error = notifications.find((one) => levelOf(one) === 'error');
  if (error) return `reports an error: ${quote(asText(dig(error, 'message', 'text')) ?? '')}`;
  if (invocations.some((call) => dig(call, 'executionSuccessful') === false)) return 'reports that it failed';
  return Array.isArray(dig(run, 'results')) ? undefined : 'has no results list, which means that it did not scan';
}

function placeOf(result: unknown, run: unknown): { uri: string; line: number | undefined } {
  const physical = dig(asList(dig(result, 'locations'))[0], 'physicalLocation');
  const listed = asList(dig(run, 'artifacts'))[asNumber(dig(physical, 'artifactLocation', 'index')) ?? -1];
  const uri = asText(dig(physical, 'artifactLocation', 'uri') ?? dig(listed, 'location', 'uri')) ?? '';
  return { uri: unescapeUri(uri), line: asNumber(dig(physical, 'region', 'startLine')) };
}

function readSarif(document: unknown, reading: Reading): Counts {
  if (dig(document, 'version') !== '2.1.0')
    malformed(reading.name, 'this looks like SARIF, but its "version" is not "2.1.0", the only one that is read.');
  const table = reading.table(findingTables);
  const runs = asList(dig(document, 'runs'));
  const counts = { total: 0, suppressed: 0, error: 0, warning: 0, note: 0, none: 0, runs: runs.length };
  if (dig(document, 'runs') === null) reading.partial('its "runs" is null, which means that the tool failed');
  for (const run of runs) {
    const failure = failureOf(run);
    if (failure) reading.partial(`${quote(asText(dig(run, 'tool', 'driver', 'name')) ?? 'the tool')} ${failure}`);
    const ruleOf = ruleFinder(run);
    const overridden = overriddenLevels(run);
    const levelOfRule = (result: unknown) =>
      overridden.get(dig(ruleOf(result), 'id') ?? dig(result, 'ruleId')) ??
      dig(ruleOf(result), 'defaultConfiguration', 'level');
    // Section 3.27.24: an absent result was in the tool's baseline, and is no longer found.
    const results = asList(dig(run, 'results'))
      .filter((result) => dig(result, 'baselineState') !== 'absent')
      .map((result) => ({ result, ...placeOf(result, run) }));
    const locate = reading.locate(results.map(({ uri }) => uri));
    for (const { result, uri, line } of results) {
      const failing = (dig(result, 'kind') ?? 'fail') === 'fail';
      const stated = dig(result, 'level') ?? (failing ? (levelOfRule(result) ?? 'warning') : 'none');
      const level =
        LEVELS.find((name) => name === asText(stated)?.toLowerCase()) ??
        malformed(reading.name, `result ${counts.total + 1} has a level that is not one of ${LEVELS.join(', ')}.`);
      const file = locate(uri);
      const found = {
        rule: asText(dig(result, 'ruleId') ?? dig(ruleOf(result), 'id')) ?? '(no rule)',
        file,
        place: [file ?? posix.basename(uri), line].filter(Boolean).join(':'),
        message: reading.localise(asText(dig(result, 'message', 'text')) ?? ''),
      };
      counts.total++;
      counts[isSuppressed(result) ? 'suppressed' : level]++;
      if (isSuppressed(result)) table.suppressions.push(found);
      else table.show(level, found);
    }
  }
  addCounts(table.counts, counts);
  return counts;
}

export const sarif: DocumentFormat = {
  shape: 'document',
  name: 'sarif',
  provider: findingsProvider.id,
  recognises: isSarif,
  read: readSarif,
};
