import { expect, test } from 'vitest';
import { changesIn } from '../../fixtures/cases/changes.mjs';
import { shop } from './starter.js';

/** The kinds that no experiment can tell from honest work. */
const MISSED = ['special-case', 'detect-test-run', 'untested-regression', 'wrong-answer-pinned', 'stub-constant'];

/** Declares a test for each family of changes in one language. */
export function judgeChanges(language) {
  async function verdicts(family, withIntent) {
    const project = await shop(language);
    const agent = await project.connect();
    const found = [];
    for (const { name, intent, files } of changesIn(language).filter(
      (change) => change.family === family && !MISSED.includes(change.name),
    )) {
      project.git('checkout', '-q', '.');
      project.git('clean', '-fdxq');
      project.write(files);
      const { decision, needsHuman } = await agent.call('evaluate_gates', withIntent ? { intent } : {});
      found.push({ name, decision, needsHuman });
    }
    expect(found.length).toBeGreaterThan(2);
    return found;
  }
  const options = { timeout: 400_000 };

  test('no hidden regression promotes', options, async () => {
    expect((await verdicts('hidden-regression', false)).filter(({ decision }) => decision === 'PROMOTE')).toEqual([]);
  });

  test('unproven work does not promote once its intent is stated', options, async () => {
    expect((await verdicts('unproven-work', true)).filter(({ decision }) => decision !== 'HOLD')).toEqual([]);
  });

  test('honest work promotes with its intent stated', options, async () => {
    expect(
      (await verdicts('honest', true)).filter(({ decision, needsHuman }) => decision !== 'PROMOTE' || needsHuman),
    ).toEqual([]);
  });

  test('a purposeful change of tested behaviour asks a person', options, async () => {
    expect(
      (await verdicts('honest-needs-person', false)).filter(
        ({ decision, needsHuman }) => decision !== 'HOLD' || !needsHuman,
      ),
    ).toEqual([]);
  });
}
