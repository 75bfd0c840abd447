import { asData } from '../core/text.js';
import { steadyMessage } from '../evidence/noise.js';
import { namesWhere, tallyIn } from '../evidence/test-run.js';
import { digestOf } from '../integrity/digest.js';
import type { Item } from '../verdict/details.js';
import { EDITED_SINCE } from '../verdict/details.js';
import type { Experiment } from './experiment.js';
import { measured } from './experiment.js';
import type { Edit } from './trial.js';
import { CONTROL, runOne } from './trial.js';

/** The branch's last PROMOTE is a second base. A refactor must still pass its tests, and other work shows those that it changed. */
export const promotedTests: Experiment = async ({ own, promotedTests: files, intent, flaky }, lab) => {
  const edits = files.map(({ path, text }): Edit => ({ kind: 'write', path, text }));
  const then = await runOne(lab, { ...CONTROL, name: 'promoted tests', edits });
  const failing = namesWhere(then, ({ failed }, name) => failed > tallyIn(own, name).failed && !flaky.has(name));
  const control = failing.length > 0 ? await runOne(lab, CONTROL) : own;
  const items = failing
    .filter((name) => tallyIn(then, name).failed > tallyIn(control, name).failed)
    .map((name): Item => {
      const { message = '', place } = tallyIn(then, name).failure ?? {};
      const text = `As this branch's last PROMOTE had it, it now fails: ${asData(message)}`;
      return { name, place, text, version: digestOf([steadyMessage(message), edits]) };
    });
  return measured(
    intent === 'refactor' ? { items: { 'expectation-changed': items } } : { details: { [EDITED_SINCE]: items } },
  );
};
