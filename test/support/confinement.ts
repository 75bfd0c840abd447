import { strongestConfinement } from '../../src/lab/confinement/levels.js';

/** The levels of Linux that work here. CI has installed what both need, so there neither is left out. */
export async function linuxLevels() {
  const levels = [];
  for (const level of ['bubblewrap', 'landlock'])
    if (process.env.GATEWRIGHT_REQUIRE_TEST_DATA || (await strongestConfinement(level))?.level === level)
      levels.push(level);
  return levels;
}
