import { expect, test, vi } from 'vitest';
import { changesIn } from '../../fixtures/cases/changes.mjs';
import * as conductor from '../../src/experiments/conductor.js';
import { scratch } from './project.js';
import { expectedOf, isMissed, writeRecordings } from './sample-cases.js';
import { shop } from './starter.js';

/** Their notes are long, and their rules have tests of their own. */
const UNRECORDED = /^(calls|old calls|new calls|wrong expectations|strength)/;

/** Notes the own run, and each trial that the experiments ask for. */
function recordInto(recording) {
  const { conduct } = conductor;
  return vi.spyOn(conductor, 'conduct').mockImplementation((question, lab) => {
    Object.assign(recording, { own: question.own, trials: [] });
    return conduct(question, {
      async run(specs) {
        const results = await lab.run(specs);
        for (const [at, result] of results.entries())
          if (!UNRECORDED.test(specs[at].name) && !recording.trials.some(([, known]) => known === result))
            recording.trials.push([specs[at].name, result]);
        return results;
      },
    });
  });
}

/** Judges each sample change in one language with the real runner. With RECORD_TRIALS set, it keeps what the trials gave. */
export function judgeLive(language) {
  test('each sample change gets its verdict, for its reason', async () => {
    const project = await shop(language);
    const agent = await project.connect();
    const recordings = {};
    for (const change of changesIn(language)) {
      project.git('checkout', '-q', '.');
      project.git('clean', '-fdxq');
      project.write(change.files);
      recordings[change.name] = {};
      const spy = recordInto(recordings[change.name]);
      const reply = await agent.call('evaluate_gates', { intent: change.intent });
      spy.mockRestore();
      // The replay of its recording is the test that is expected to fail.
      if (!isMissed(change)) expect.soft(reply, change.name).toMatchObject(expectedOf(language, change));
      if (change.family === 'honest' && change.intent) {
        // A stated intent stands for its code, so this store has never seen one.
        const { json } = await project.cli(['evaluate'], {
          shared: ['--root', project.root, '--state', scratch(), '--json'],
        });
        expect.soft(json, `${change.name}, with no intent`).toMatchObject({ decision: 'PROMOTE' });
      }
    }
    if (process.env.RECORD_TRIALS) writeRecordings(language, recordings);
  });
}
