import { refuse } from '../../core/errors.js';
import { checkShape, dig, isObject, type JsonObject } from '../../core/json.js';
import { sortedSet } from '../../core/order.js';
import { label, quote } from '../../core/text.js';
import { digestOf, hexOf } from '../../integrity/digest.js';
import type { Columns } from '../../packs/columns.js';
import { namesBaselineArm } from '../../packs/columns.js';
import type { Counts } from '../counts.js';
import type { DocumentFormat, RowFormat, RowReader } from '../format.js';
import { evalsProvider, itemTables } from '../providers/evals.js';
import { asList, asNumber, asText, compareWithHeader, type Reading } from '../reading.js';
import { malformed } from '../result-file.js';
import { type Grading, withSettings } from '../tables/gradings.js';
import { ERRORED, type EvalItem, FAILED, gradeScore, type ItemSide, PASSED } from '../tables/items.js';
import { chooseArm } from './arms.js';
import { fieldOf, textOf } from './cells.js';

const isPromptfooRow = (row: unknown): boolean =>
  typeof dig(row, 'success') === 'boolean' &&
  (dig(row, 'gradingResult') !== undefined ||
    (typeof dig(row, 'failureReason') === 'number' && isObject(dig(row, 'testCase') ?? dig(row, 'vars'))) ||
    (isObject(dig(row, 'provider')) && isObject(dig(row, 'prompt'))));

/** Version 3 wraps the summary in `results`; version 2 does not. */
const summaryOf = (document: unknown) => (isObject(dig(document, 'results')) ? dig(document, 'results') : document);

function isPromptfoo(document: unknown): boolean {
  const rows = dig(summaryOf(document), 'results');
  return (
    Array.isArray(rows) && (isPromptfooRow(rows[0]) || dig(summaryOf(document), 'stats', 'successes') !== undefined)
  );
}

/** Variables that promptfoo adds while it runs, and that differ from one row to the next. */
const RUNTIME_VARIABLE = /^(sessionIds?|_conversation|__\w+)$/;

/** From the test alone, so that a changed prompt or another row order still pairs. */
function derivedId(row: JsonObject): string {
  const stored = dig(row, 'testCase', 'vars') ?? row.vars ?? {};
  const vars = isObject(stored)
    ? Object.fromEntries(Object.entries(stored).filter(([name]) => !RUNTIME_VARIABLE.test(name)))
    : stored;
  const description = asText(dig(row, 'testCase', 'description'));
  const test = { vars, description, assert: dig(row, 'testCase', 'assert') ?? [] };
  checkShape(test, 'its test case', []);
  const title =
    description ??
    (isObject(vars)
      ? Object.keys(vars)
          .sort()
          .map((key) => asText(vars[key]))
          .filter(Boolean)
          .join(', ')
      : '');
  return `${label(title, 60)} #${hexOf(digestOf(test)).slice(0, 16)}`.trim();
}

function checksSomething(grading: unknown): boolean {
  return isObject(dig(grading, 'assertion')) || asList(dig(grading, 'componentResults')).length > 0;
}

/** The row's own score, or one of its named scores. */
const scoreIn = (row: JsonObject, name = 'score') =>
  asNumber(fieldOf(row, name) ?? fieldOf(row, `namedScores.${name.replace(/^scores\./, '')}`));

/** Whether each check that did not pass is one whose grader could not be reached. */
function isGraderError(grading: unknown): boolean {
  const failed = asList(dig(grading, 'componentResults')).filter((part) => dig(part, 'pass') === false);
  if (failed.length > 0) return failed.every(isGraderError);
  return (
    dig(grading, 'metadata', 'graderError') === true ||
    /^(API (call )?error|Could not extract JSON from llm-rubric)/.test(String(dig(grading, 'reason')))
  );
}

/** A grader is named for one assertion, for the test, or not at all. Its settings may hold keys, so only its id counts. */
function gradingOf(row: JsonObject): Grading {
  const options = dig(row, 'testCase', 'options');
  const assertions = asList(dig(row, 'testCase', 'assert'));
  const idOf = (provider: unknown) =>
    asText(provider) ??
    asText(dig(provider, 'id')) ??
    asText(dig(provider, 'text')) ??
    asText(dig(provider, 'text', 'id'));
  const judges = [options, ...assertions].flatMap((owner) => idOf(dig(owner, 'provider')) ?? []);
  return {
    judge: sortedSet(judges).join(', ') || 'the default grader',
    scorer: withSettings('promptfoo', {
      rubric: dig(options, 'rubricPrompt'),
      threshold: dig(row, 'testCase', 'threshold'),
    }),
    target: assertions.map((one) =>
      ['type', 'value', 'threshold', 'weight', 'assert'].map((key) => dig(one, key) ?? null),
    ),
  };
}

function promptfooReader(reading: Reading, stated: Record<string, unknown> = {}): RowReader {
  const { columns } = reading;
  const items = reading.table(itemTables);
  const rows: { item: EvalItem; prompt: string[]; provider: string[]; unchecked: boolean }[] = [];
  const names = (...values: unknown[]) =>
    values.flatMap((value) => (value === undefined || value === null || value === '' ? [] : [String(value)]));
  return {
    format: 'promptfoo',
    provider: evalsProvider.id,
    add(row) {
      const mapped = (field: 'id' | 'slice' | 'cluster') => {
        const name = columns[field] ?? (field === 'slice' ? 'slice' : undefined);
        const places = [
          ...(columns[field] ? [row] : []),
          dig(row, 'testCase', 'metadata'),
          row.metadata,
          row.vars,
        ].filter(isObject);
        return name === undefined
          ? undefined
          : textOf(
              places.map((place) => fieldOf(place, name)).find((value) => value !== undefined),
              field,
            );
      };
      const errored =
        row.failureReason === undefined ? Boolean(row.error) && !row.gradingResult : row.failureReason === 2;
      const score = scoreIn(row, columns.score);
      const belowCut = columns.passAt !== undefined && (score === undefined || gradeScore(score, columns) === FAILED);
      const notPassed = errored || isGraderError(row.gradingResult) ? ERRORED : FAILED;
      // A cut on one named score is about that score alone.
      const succeeded =
        row.success === true || (columns.score !== undefined && columns.passAt !== undefined && notPassed === FAILED);
      const state = succeeded && !belowCut ? PASSED : notPassed;
      rows.push({
        item: {
          id: mapped('id') ?? derivedId(row),
          slice: mapped('slice'),
          state,
          score,
          cluster: mapped('cluster'),
          grading: gradingOf(row),
          latencyMs: asNumber(row.latencyMs),
          costUsd: asNumber(row.cost),
        },
        prompt: names(
          asText(dig(row, 'prompt', 'label')) ?? asText(row.promptId) ?? asNumber(row.promptIdx),
          row.promptId,
          row.promptIdx,
        ),
        provider: names(dig(row, 'provider', 'label'), dig(row, 'provider', 'id')),
        unchecked: state === PASSED && !checksSomething(row.gradingResult),
      });
    },
    end() {
      const tally = (some: typeof rows) => {
        const count = (state: number) => some.filter(({ item }) => item.state === state).length;
        return {
          items: some.length,
          passed: count(PASSED),
          failed: count(FAILED),
          errored: count(ERRORED),
          withoutAssertions: some.filter((row) => row.unchecked).length,
        };
      };
      if (columns.passAt === undefined) compareWithHeader(reading, tally(rows), stated);
      const armOf = (chosen: Columns) => {
        const within = { ...reading, columns: chosen };
        return chooseArm(
          chooseArm(rows, 'prompt', (row) => row.prompt, within),
          'provider',
          (row) => row.provider,
          within,
        );
      };
      const addAll = (side: ItemSide, some: typeof rows) => {
        for (const { item, unchecked } of some) side.add(unchecked ? { ...item, state: ERRORED } : item);
      };
      const kept = armOf(columns);
      addAll(items, kept);
      if (namesBaselineArm(columns)) {
        const arm = armOf({
          prompt: columns.baselinePrompt ?? columns.prompt,
          provider: columns.baselineProvider ?? columns.provider,
        });
        if (reading.role === 'baseline' || new Set([...arm, ...kept]).size < arm.length + kept.length)
          refuse(
            'evidence-ambiguous',
            `${reading.name}: the baseline must be one arm of the candidate's file, and the candidate another. Choose that with columns.prompt or columns.provider, and give no baseline file.`,
          );
        addAll(reading.table(itemTables, 'baseline'), arm);
      }
      if (columns.score !== undefined && rows.length > 0 && rows.every(({ item }) => item.score === undefined))
        refuse(
          'columns-needed',
          `${reading.name}: no result has the score ${quote(columns.score)}. Name an assertion's "metric".`,
        );
      const counts = tally(kept);
      if (counts.withoutAssertions > 0)
        reading.warn(
          `${reading.name}: ${counts.withoutAssertions} rows passed with no assertion. They show nothing, so gates treat them as errored.`,
        );
      return counts;
    },
  };
}

function readPromptfoo(document: unknown, reading: Reading): Counts {
  const summary = summaryOf(document);
  const reader = promptfooReader(reading, { passed: dig(summary, 'stats', 'successes') });
  asList(dig(summary, 'results')).forEach((row, at) => {
    reader.add(isObject(row) ? row : malformed(reading.name, `result ${at + 1} is not an object.`));
  });
  return reader.end();
}

export const promptfoo: DocumentFormat = {
  shape: 'document',
  name: 'promptfoo',
  provider: evalsProvider.id,
  recognises: isPromptfoo,
  read: readPromptfoo,
};

export const promptfooRows: RowFormat = {
  shape: 'rows',
  open: (first, reading) => (isPromptfooRow(first) ? promptfooReader(reading) : undefined),
};
