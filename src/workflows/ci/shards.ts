import { join } from 'node:path';
import { refuse } from '../../core/errors.js';
import { LIMITS } from '../../core/limits.js';
import { quoteSome } from '../../core/text.js';
import type { Shard } from '../../experiments/experiment.js';
import { namesIn, readBounded, statOf } from '../../host/files.js';
import { writeOwnFile } from '../../host/paths.js';
import { digestOfBytes } from '../../integrity/digest.js';
import { shareOf } from '../../lab/shares.js';
import type { Call } from '../../workspace/call.js';
import { execute } from '../evaluate/execute.js';
import { planEvaluation } from '../evaluate/plan.js';

export function shardIn(text: string): Shard {
  const [index = 0, count = 0] = /^\d+\/\d+$/.test(text) ? text.split('/').map(Number) : [];
  return index >= 1 && index <= count
    ? { index, count }
    : refuse('arguments-invalid', '--shard takes a number from 1 and a count, as in 2/4.');
}

/** Runs this job's share of the probes, and writes what they gave. A run that changed the source gives nothing. */
export async function runShard(call: Call): Promise<{ path: string; digest: string; trials: number }> {
  const plan = await planEvaluation({}, call);
  const { experimented, watched } = await execute(plan, call);
  const trials = (!watched.after?.edited.length && experimented.ofFaults) || new Map();
  const share = shareOf(plan.workspace, plan.source, trials);
  const path = writeOwnFile(plan.workspace.root, `shares/${call.session.job?.shard?.index}.bin`, share);
  return { path, digest: digestOfBytes(share), trials: trials.size };
}

/** The shares in a folder that are as their jobs wrote them. */
export function sharesIn(folder: string | undefined, digests = ''): { shares: Buffer[]; warnings: string[] } {
  const files = (folder ? namesIn(folder) : []).map((name) => {
    const file = join(folder ?? '', name);
    const stats = statOf(file);
    const bytes =
      stats?.isFile() && stats.size <= LIMITS.jsonFileBytes && readBounded(file, name, LIMITS.jsonFileBytes);
    return { name, bytes: bytes && digests.includes(digestOfBytes(bytes)) ? bytes : undefined };
  });
  const altered = files.filter(({ bytes }) => !bytes).map(({ name }) => name);
  return {
    shares: files.flatMap(({ bytes }) => (bytes ? [bytes] : [])),
    warnings: altered.length > 0 ? [`No job gave the digest of ${quoteSome(altered)}, so those trials run again.`] : [],
  };
}
