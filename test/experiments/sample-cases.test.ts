import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { changesIn, SHOPS } from '../../fixtures/cases/changes.mjs';
import { groupBy } from '../../src/core/order.js';
import { conduct, observe } from '../../src/experiments/conductor.js';
import { suitesOf } from '../../src/runners/proposing/suites.js';
import { EXPERIMENT_FINDINGS } from '../../src/verdict/catalogue/experiments.js';
import { experimentFindings } from '../../src/verdict/rules/experiments.js';
import { starterPolicy } from '../../src/workflows/setup/starter-policy.js';
import { fakeLab, questionOn, withUnits } from '../support/experiments.js';
import { projectOf } from '../support/files.js';
import { expectedOf, isMissed, readRecordings } from '../support/sample-cases.js';

/** The trials behind these findings are not recorded. */
const UNRECORDED = ['behaviour-changed', 'runner-detected', 'code-fits-tests', 'test-weakened'];

describe.each(['node', 'py'])('the recorded trials of the %s shop', async (language) => {
  const recordingOf = readRecordings(language);
  const project = projectOf(SHOPS[language]);
  const { testFiles } = parse(await starterPolicy(project, { suites: await suitesOf(project) })).evidence.tests;

  async function findingsOf({ name, intent, files }) {
    const { own, trials } = recordingOf(name);
    const byName = [...groupBy(trials, ([trial]) => trial)].map(([trial, all]) => [trial, all.map(([, run]) => run)]);
    const ignored = (files['.gitignore'] ?? '').split('\n').filter((path) => path in files);
    const seen = Object.fromEntries(Object.entries(files).filter(([path]) => !ignored.includes(path)));
    const question = await withUnits(
      questionOn({
        base: SHOPS[language],
        files: seen,
        unseen: ignored,
        testFiles,
        intent,
        own,
        isolatesFiles: language === 'node',
      }),
    );
    const answers = await conduct(question, fakeLab({ control: own, ...Object.fromEntries(byName) }));
    const codes = experimentFindings({ ...observe(answers, question.approvals, question.version), intent }, false).map(
      ({ code }) => code,
    );
    return { codes, isStopped: answers.get('old-failures').stops };
  }

  for (const change of changesIn(language)) {
    const findings = expectedOf(language, change).findings?.filter((code) => !UNRECORDED.includes(code));
    if (isMissed(change))
      test.fails(`${change.name} is stopped`, async () => expect((await findingsOf(change)).codes).not.toEqual([]));
    else
      test(`${change.name} gives ${findings.join(', ') || 'no finding'}`, async () => {
        const codes = findings.filter((code) => code in EXPERIMENT_FINDINGS);
        // Any other finding is one of the change's own run, which must keep the trials from starting.
        expect(await findingsOf(change)).toEqual({ codes, isStopped: codes.length < findings.length });
      });
  }
});
