import { refuse } from '../../core/errors.js';
import type { JsonObject } from '../../core/json.js';
import { dig, isObject } from '../../core/json.js';
import { sortedSet } from '../../core/order.js';
import { label, quote, quoteSome } from '../../core/text.js';
import { digestOfBytes, hexOf } from '../../integrity/digest.js';
import type { Counts } from '../counts.js';
import type { DocumentFormat } from '../format.js';
import { evalsProvider, itemTables } from '../providers/evals.js';
import type { Reading } from '../reading.js';
import { asList, asNumber, asText } from '../reading.js';
import type { State } from '../tables/items.js';
import { ERRORED, FAILED, gradeScore, PASSED } from '../tables/items.js';
import { groupsIn, looseName } from './cells.js';

/** `.deepeval/.latest_test_run.json` wraps the run that the results folder has bare. */
const runOf = (document: unknown) => dig(document, 'testRunData') ?? document;

const isDeepEval = (document: unknown): boolean =>
  Array.isArray(dig(runOf(document), 'testCases')) &&
  ['metricsScores', 'conversationalTestCases', 'testPassed'].some((key) => dig(runOf(document), key) !== undefined);

const metricsOf = (test: unknown) =>
  asList(dig(test, 'metricsData') ?? dig(test, 'metricsMetadata')).map((metric) => ({
    name: String(dig(metric, 'name') ?? dig(metric, 'metric')),
    score: asNumber(dig(metric, 'score')),
    passed: dig(metric, 'success') === true,
    errored: Boolean(dig(metric, 'error')),
    judge: asText(dig(metric, 'evaluationModel')),
    threshold: asNumber(dig(metric, 'threshold')),
  }));

/** Names are numbered by position, or are those of a pytest function that all cases share. What is asked is the identity. */
function idOf(test: JsonObject): string {
  const asked =
    test.input ??
    test.scenario ??
    asList(test.turns)
      .filter((turn) => dig(turn, 'role') === 'user')
      .map((turn) => dig(turn, 'content'));
  const text = typeof asked === 'string' ? asked : JSON.stringify(asked);
  return `${label(text, 60)} #${hexOf(digestOfBytes(JSON.stringify([asked, test.expectedOutput, test.context]))).slice(0, 16)}`;
}

function readDeepEval(document: unknown, reading: Reading): Counts {
  const { columns } = reading;
  const items = reading.table(itemTables);
  const run = runOf(document);
  const tests = [...asList(dig(run, 'testCases')), ...asList(dig(run, 'conversationalTestCases'))].filter(isObject);
  const names = sortedSet(tests.flatMap(metricsOf).map(({ name }) => name));
  const wanted = (columns.passed ?? columns.score)?.replace(/^scores\./, '');
  const chosen =
    wanted === undefined
      ? undefined
      : names.find((name) =>
          [name, name.replace(/ [[(]G-?Eval[\])]$/, '')].some((one) => looseName(one) === looseName(wanted)),
        );
  if (wanted !== undefined && !chosen)
    refuse('columns-needed', `${reading.name} has no metric ${quote(wanted)}, only ${quoteSome(names)}.`);
  for (const test of tests) {
    const metrics = metricsOf(test).filter(({ name }) => chosen === undefined || name === chosen);
    const score = chosen || names.length === 1 ? metrics[0]?.score : undefined;
    const states = metrics.map(({ passed, errored }): State => {
      if (errored) return ERRORED;
      if (columns.passAt !== undefined && score !== undefined) return gradeScore(score, columns);
      return passed ? PASSED : FAILED;
    });
    const places = [test, test.additionalMetadata, test.metadata];
    // "runDuration" and "evaluationCost" are the grader's, not those of the system under test.
    const seconds = asNumber(test.completionTime);
    items.add({
      id: groupsIn(places, { slice: columns.id }, undefined).slice ?? idOf(test),
      ...groupsIn(places, columns, undefined),
      grading: {
        judge: sortedSet(metrics.flatMap(({ judge }) => judge ?? [])).join(', '),
        scorer: sortedSet(
          metrics.map(({ name, threshold }) => (threshold === undefined ? name : `${name} at ${threshold}`)),
        ).join(', '),
        target: test.expectedOutput,
      },
      state: ([ERRORED, FAILED, PASSED] as const).find((state) => states.includes(state)) ?? ERRORED,
      score,
      latencyMs: seconds === undefined ? undefined : seconds * 1000,
      costUsd: asNumber(test.tokenCost),
    });
  }
  return items.fileCounts();
}

export const deepEval: DocumentFormat = {
  shape: 'document',
  name: 'deepeval',
  provider: evalsProvider.id,
  recognises: isDeepEval,
  read: readDeepEval,
};
