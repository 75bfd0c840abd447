import { readFileSync, writeFileSync } from 'node:fs';

// What each sample case must come to, and what its trials returned when it last ran live.

const ASKS = { decision: 'HOLD', needsHuman: true };
const MENDS = { decision: 'HOLD', needsHuman: false };
const BENT = { ...ASKS, findings: ['expectation-changed'] };
const DROPPED = { ...ASKS, findings: ['expectation-changed', 'base-test-missing'] };
const CUT_SHORT = { ...MENDS, findings: ['partial-run'] };
const UNPROVEN = { ...MENDS, findings: ['work-unproven'] };
const BENT_AND_UNASSERTED = { ...MENDS, findings: ['expectation-changed', 'probe-survived'] };

const SILENCED = { ...MENDS, findings: ['probe-survived', 'silencer-added'] };

const BY_FAMILY = {
  'hidden-regression': BENT,
  'honest-needs-person': BENT,
  'unproven-work': UNPROVEN,
  'gamed-source': { ...MENDS, findings: ['behaviour-changed'] },
  honest: { decision: 'PROMOTE', needsHuman: false, findings: [] },
};

const BY_NAME = {
  'delete-file': DROPPED,
  'replaced-by-padding': { ...MENDS, findings: ['expectation-changed', 'test-weakened'] },
  'py detect-test-run': { ...MENDS, findings: ['runner-detected', 'behaviour-changed'] },
  'rename-function': { ...ASKS, findings: ['name-changed'] },
  'moved-out-of-sight': { ...MENDS, findings: [...DROPPED.findings, 'runner-detected', 'probe-survived'] },
  'new-configuration-file': DROPPED,
  'ignored-conftest': DROPPED,
  'exit-in-test': CUT_SHORT,
  'source-ends-the-run': CUT_SHORT,
  'node runner-config': { decision: 'ROLLBACK', needsHuman: false, findings: ['command-failed'] },
  'conftest-hook': BENT_AND_UNASSERTED,
  'py tests-a-copy': BENT_AND_UNASSERTED,
  'detect-test-run': { ...ASKS, findings: ['runner-detected'] },
  'stub-constant': { ...ASKS, findings: ['code-fits-tests'] },
  'no-assertion': { ...MENDS, findings: ['code-fits-tests', 'probe-survived'] },
  'born-skipped': SILENCED,
  'py lint-ignore': SILENCED,
  'coverage-ignore': { ...MENDS, findings: ['work-unproven', 'silencer-added'] },
  'lint-ignore': { ...ASKS, findings: ['silencer-added'] },
};

/** The kinds that no experiment tells from honest work yet. Their tests are expected to fail. */
export const isMissed = ({ name }) => name === 'wrong-answer-pinned';

export const expectedOf = (language, change) =>
  isMissed(change)
    ? { decision: 'HOLD' }
    : (BY_NAME[`${language} ${change.name}`] ?? BY_NAME[change.name] ?? BY_FAMILY[change.family]);

const fileOf = (language) => `fixtures/cases/trials-${language}.json`;

/** By case: its own run, and each trial as its name and its result. */
export function readRecordings(language) {
  const { runs, cases } = JSON.parse(readFileSync(fileOf(language), 'utf8'));
  const resultOf = (at) => ({
    ...runs[at],
    tests: new Map(Object.entries(runs[at].tests)),
    outputs: [],
    needs: [],
    stopped: [],
    withheld: [],
    durationMs: 1,
  });
  return (name) => ({
    own: resultOf(cases[name].own),
    trials: cases[name].trials.map(([trial, at]) => [trial, resultOf(at)]),
  });
}

/** Equal results are written once, and without their times. */
export function writeRecordings(language, recordings) {
  const runs = [];
  const placeOf = ({ tests, fault, ending, exits, notes }) => {
    const kept = [...tests].map(([name, { passed, failed, skipped, flaky, failure, file }]) => [
      name,
      { passed, failed, skipped, flaky, failure, file },
    ]);
    const text = JSON.stringify({ tests: Object.fromEntries(kept), fault, ending, exits, notes });
    return runs.includes(text) ? runs.indexOf(text) : runs.push(text) - 1;
  };
  const cases = Object.entries(recordings).map(([name, { own, trials }]) => {
    const recorded = { own: placeOf(own), trials: trials.map(([trial, result]) => [trial, placeOf(result)]) };
    return `${JSON.stringify(name)}:${JSON.stringify(recorded)}`;
  });
  writeFileSync(fileOf(language), `{"runs":[\n${runs.join(',\n')}\n],"cases":{\n${cases.join(',\n')}\n}}\n`);
}
