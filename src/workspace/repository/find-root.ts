import { join, posix, resolve } from 'node:path';
import { statOf } from '../../host/files.js';
import { Git } from '../../host/git/git.js';
import { POLICY_FILE } from '../../policy/policy.js';
import type { Settings } from '../settings.js';
import { trustedBranchOf } from './trusted-branch.js';

/**
 * The workspace of someone who is in a subfolder: the nearest folder with a trusted policy, else with any, else the top
 * of the repository. So a policy that an agent drops into a subfolder cannot displace the trusted one.
 */
export async function findRoot(here: Git, { policy, trustedRef }: Settings): Promise<string> {
  const steps = here.prefix.split('/').slice(0, -1);
  const top = resolve(here.root, ...steps.map(() => '..'));
  const folders = [...steps.map((_, at) => steps.slice(0, steps.length - at).join('/')), ''];
  const onDisk = folders.find((folder) => statOf(join(top, folder, POLICY_FILE)));
  if (policy !== undefined && onDisk !== undefined) return join(top, onDisk);
  const atPolicy = (await Git.open(join(top, onDisk ?? ''))) ?? here;
  const { id: trusted } = await trustedBranchOf(atPolicy, { trustedRef, headAtStart: here.refs.head });
  const tree = await (await Git.open(top))?.tree(trusted);
  return join(top, folders.find((folder) => tree?.has(posix.join(folder, POLICY_FILE))) ?? onDisk ?? '');
}
