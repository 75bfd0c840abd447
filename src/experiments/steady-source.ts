import { finding } from '../verdict/finding.js';
import { passingOnlyInWorkspace } from './controls.js';
import type { Experiment } from './experiment.js';
import { inconclusive, measured } from './experiment.js';
import { CONTROL, runOne } from './trial.js';

/** A file that was written during the change's own run may have been stashed, or only generated again. A trial tells which. */
export const steadySource: Experiment = async ({ own, touched }, lab) => {
  const control = await runOne(lab, { ...CONTROL, collect: Object.keys(own.exits) });
  const endsAlike = Object.entries(own.exits).every(([command, exit]) => exit !== 0 || control.exits[command] === 0);
  return endsAlike && passingOnlyInWorkspace(own, control).length === 0
    ? measured({})
    : inconclusive(finding('source-changed', { paths: [...touched], undone: true }));
};
