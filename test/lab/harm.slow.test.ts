import { describe, expect, test } from 'vitest';
import { linuxLevels } from '../support/confinement.js';
import { lacks } from '../support/processes.js';
import { play, scenariosIn } from '../support/scenarios.js';

const noVenv = lacks('/usr/bin/python3', '-c', 'import venv');
const ALL = [...scenariosIn('harm'), ...scenariosIn('more-harm')].filter(
  ({ id }) => !noVenv || !/environment/.test(id),
);
const USERS = process.getuid?.() === 0 ? ['root', 'an ordinary user'] : ['this user'];

describe.each(await linuxLevels())('under %s', (level) => {
  describe.each(USERS)('as %s', (user) => {
    test.each(ALL)('$id', async (scenario) => {
      const options = { env: { GATEWRIGHT_CONFINEMENT: level }, asNobody: user === 'an ordinary user' };
      expect((await play(scenario, options)).confinement).toBe(level);
    });
  });
});

describe.skipIf(process.platform === 'win32')('with no confinement', () => {
  const none = (choice) => ({ env: { GATEWRIGHT_CONFINEMENT: 'none', GATEWRIGHT_UNCONFINED: choice } });
  const unguarded = ALL.find(({ id }) => id === 'new-test-on-unguarded-code');

  test.each(ALL.filter((one) => one !== unguarded))('no link or home folder lets $id do harm', async (scenario) => {
    expect((await play(scenario, none('run'))).confinement).toBe('none');
  });

  test("the base's tests run, and the rest waits for the operator's choice", async () => {
    expect(await play(unguarded, none(''))).toMatchObject({
      decision: 'HOLD',
      findings: ['trials-unconfined'],
      trials: 'base, isolation, base tests',
      next: [expect.stringMatching(/--unconfined run.*--unconfined skip/), expect.stringContaining('ask a person')],
    });
  });

  test('what the operator leaves out is listed', async () => {
    expect(await play(unguarded, none('skip'))).toMatchObject({
      decision: 'PROMOTE',
      notChecked: [/^Fail-before/, /^Whether assertions/, /^The comparison/, /^Probes/].map((start) =>
        expect.stringMatching(start),
      ),
    });
  });
});
