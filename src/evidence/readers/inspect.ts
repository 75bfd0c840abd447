import type { JsonObject } from '../../core/json.js';
import { dig, isObject, own } from '../../core/json.js';
import { sortedSet } from '../../core/order.js';
import { quote, quoteSome } from '../../core/text.js';
import { digestOfBytes } from '../../integrity/digest.js';
import type { Columns } from '../../packs/columns.js';
import type { Counts } from '../counts.js';
import type { DocumentFormat } from '../format.js';
import { evalsProvider, itemTables } from '../providers/evals.js';
import { asList, asNumber, asText, type Reading } from '../reading.js';
import { malformed } from '../result-file.js';
import { type Grading, withSettings } from '../tables/gradings.js';
import { ERRORED, gradeScore, PASSED, type State } from '../tables/items.js';
import { groupsIn, numberOf, stateIn, textOf } from './cells.js';

/** Correct, incorrect, partial and no answer. */
const LETTER_SCORES: Record<string, number> = { C: 1, I: 0, P: 0.5, N: 0 };

const isInspect = (document: unknown): boolean =>
  asText(dig(document, 'eval', 'task')) !== undefined && dig(document, 'status') !== undefined;

function grade(value: unknown, columns: Columns): { state: State; score?: number } {
  const { passAt } = columns;
  if (value === undefined || value === null) return { state: ERRORED };
  const letter = typeof value === 'string' ? own(LETTER_SCORES, value) : undefined;
  if (letter !== undefined)
    return { state: gradeScore(letter, passAt === undefined ? { passAt: LETTER_SCORES.C } : columns), score: letter };
  const stated = stateIn(value);
  const score = stated === undefined ? numberOf(value, 'score') : Number(stated === PASSED);
  if (score === undefined || stated === ERRORED) return { state: ERRORED };
  return { state: passAt === undefined && stated !== undefined ? stated : gradeScore(score, columns), score };
}

/** What a sample asks. Messages have ids of their own in every run, and choices may be shuffled. */
function questionOf({ input, choices }: JsonObject): string | undefined {
  const asked = Array.isArray(input) ? input.map((message) => dig(message, 'content')) : input;
  return asked === undefined ? undefined : digestOfBytes(JSON.stringify([asked, asList(choices).map(String).sort()]));
}

/** A model grader that gave no grade scores the sample as incorrect. */
const isUngraded = (score: unknown) =>
  /^Grade not found in model output/.test(String(dig(score, 'explanation'))) ||
  dig(score, 'metadata', 'unscored_reason') !== undefined;

/** A model-graded scorer that is given no model takes the grader's role, or else the model under test. */
function scoringOf(document: unknown, name: string): Grading {
  const named = (list: unknown) => asList(list).find((one) => dig(one, 'name') === name);
  const given =
    dig(named(dig(document, 'eval', 'scorers')), 'options') ?? dig(named(dig(document, 'results', 'scores')), 'params');
  const options = Object.entries(isObject(given) ? given : {}).filter(([, value]) => value !== null);
  const isModel = ([key]: [string, unknown]) => /(^|_)model$/.test(key);
  const model =
    options.find(isModel)?.[1] ??
    dig(document, 'eval', 'model_roles', 'grader') ??
    (name.startsWith('model_graded') ? dig(document, 'eval', 'model') : undefined);
  const settings = Object.fromEntries(options.filter((option) => !isModel(option)));
  return { judge: dig(model, 'model') ?? model, scorer: withSettings(name, settings) };
}

/** Choices may be shuffled, so a letter stands for the choice itself. */
const targetOf = ({ target, choices }: JsonObject): unknown =>
  [target ?? []]
    .flat()
    .map((one) => (/^[A-Z]$/.test(String(one)) && asList(choices)[Number.parseInt(String(one), 36) - 10]) || one);

function readInspect(document: unknown, reading: Reading): Counts {
  const { columns } = reading;
  const items = reading.table(itemTables);
  const samples = asList(dig(document, 'samples')).filter(isObject);
  const task = String(dig(document, 'eval', 'task'));
  const scorers = sortedSet(samples.flatMap((sample) => (isObject(sample.scores) ? Object.keys(sample.scores) : [])));
  const [scorer = '', ...within] =
    (columns.passed ?? columns.score)
      ?.replace(/^scores\./, '')
      .split('.')
      .filter((step, at) => at !== 1 || step !== 'value') ?? scorers.slice(0, 1);
  if (scorers.length > 0 && !scorers.includes(scorer))
    malformed(reading.name, `it has no scorer ${quote(scorer)}, only ${quoteSome(scorers)}.`);
  if (scorers.length > 1 && !(columns.passed ?? columns.score))
    reading.ambiguous(`${reading.name} has the scorers ${quoteSome(scorers)}. Choose one with columns.passed.`);

  const scoring = scoringOf(document, scorer);
  for (const sample of samples) {
    const value = dig(sample, 'scores', scorer, 'value', ...within);
    if (isObject(value))
      malformed(
        reading.name,
        `the scorer gives several values. Choose one with columns.passed, such as "${scorer}.${Object.keys(value)[0]}".`,
      );

    const seconds = asNumber(sample.total_time);
    const given = textOf(sample.id, 'sample id') ?? malformed(reading.name, 'a sample has no id.');
    const question = /^(\d+|[\da-f-]{32,36}|\w{22})$/.test(given) ? questionOf(sample) : undefined;
    const id = `${task}/${given}`;
    // Epochs share an id, so they are repeats.
    items.add({
      id: question ? items.names.identify(id, task + question, `${reading.role} ${reading.name}`) : id,
      ...groupsIn([sample, sample.metadata], columns, task),
      grading: { ...scoring, target: targetOf(sample) },
      ...grade(sample.error || isUngraded(dig(sample, 'scores', scorer)) ? undefined : value, columns),
      latencyMs: seconds === undefined ? undefined : seconds * 1000,
    });
  }
  const status = dig(document, 'status');
  const expected = asNumber(dig(document, 'results', 'total_samples')) ?? 0;
  if (status !== 'success') reading.partial(`its status is ${quote(String(status))}`);
  else if (samples.length === 0) reading.partial('it has a summary but no samples');
  else if (samples.length < expected) reading.partial(`it has ${samples.length} of its ${expected} samples`);
  const run = new Set(samples.map(({ id }) => id)).size;
  const whole = asNumber(dig(document, 'eval', 'dataset', 'samples')) ?? 0;
  if (run < whole)
    reading.warn(
      `${reading.name} has ${run} of the ${whole} samples of its data set. The verdict says nothing of the other ${whole - run}.`,
    );
  return items.fileCounts();
}

export const inspect: DocumentFormat = {
  shape: 'document',
  name: 'inspect',
  provider: evalsProvider.id,
  recognises: isInspect,
  read: readInspect,
};
