import { deserialize, serialize } from 'node:v8';
import manifest from '../../package.json' with { type: 'json' };
import type { TrialResult } from '../experiments/trial.js';
import { digestOf } from '../integrity/digest.js';
import type { SourceState } from '../workspace/scan/source-state.js';
import type { Workspace } from '../workspace/workspace.js';

// What one job of a sharded run hands to the job that judges. That job runs whatever it is not given.

/** A share begins with this, and serves only the same source under the same rules. */
const headOf = ({ base, digest }: Workspace, source: SourceState) =>
  Buffer.from(`${digestOf([manifest.version, process.versions.v8, base ?? null, digest, source.digest])}\n`);

export const shareOf = (workspace: Workspace, source: SourceState, trials: ReadonlyMap<string, TrialResult>): Buffer =>
  Buffer.concat([headOf(workspace, source), serialize(trials)]);

export function trialsInShares(workspace: Workspace, source: SourceState): Map<string, TrialResult> {
  const { shares = [] } = workspace.session.job ?? {};
  const head = headOf(workspace, source);
  const ours = shares.filter((share) => head.equals(share.subarray(0, head.length)));
  if (ours.length < shares.length)
    workspace.warnings.push('A share of the trials is for other source, rules or Node, so its trials were run again.');
  return new Map(ours.flatMap((share): [string, TrialResult][] => [...deserialize(share.subarray(head.length))]));
}
