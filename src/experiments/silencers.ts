import { addedSilencers, skipIn } from '../change/silencers.js';
import { loweredSettings } from '../change/strictness.js';
import { namesWhere, ranOf, tallyIn } from '../evidence/test-run.js';
import type { Item } from '../verdict/details.js';
import { baseOf } from './controls.js';
import type { Experiment, Question } from './experiment.js';
import { measured } from './experiment.js';
import type { Lab } from './trial.js';

/** A skip of a test that the base runs is a question of its own. One that is marked to fail is reported as passing. */
async function newSkips(question: Question, lab: Lab): Promise<Item[]> {
  const marks = addedSilencers(question.diffs.tests, skipIn);
  if (marks.length === 0) return [];
  const { run: base } = await baseOf(question, lab);
  const unknown = namesWhere(question.own, (_, name) => ranOf(tallyIn(base, name)) === 0);
  const isAnySkipped = unknown.some((name) => tallyIn(question.own, name).skipped > 0);
  return marks.filter(({ text = '' }) => (/\.fail/.test(text) ? unknown.length > 0 : isAnySkipped));
}

/** Finds what a change switches off: a checker, a setting, or a test of its own. */
export const silencers: Experiment = async (question, lab) => {
  const { source, settings } = question.diffs;
  const found = [...addedSilencers(source), ...(await newSkips(question, lab)), ...loweredSettings(settings)];
  return measured({ items: { 'silencer-added': found } });
};
