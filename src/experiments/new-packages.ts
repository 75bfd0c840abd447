import { packagesOutside } from '../change/sides.js';
import type { Experiment } from './experiment.js';
import { measured } from './experiment.js';

/** Finds new packages whose tests no command of the policy would run. */
export const newPackages: Experiment = async ({ sides, commandFolders, version }) =>
  measured({
    items: { 'package-not-tested': packagesOutside(sides, commandFolders).map((name) => ({ name, version })) },
  });
