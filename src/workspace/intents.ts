import { formatOf } from '../integrity/signed-record.js';
import type { Intent } from '../policy/intent.js';
import { INTENTS, intentOfSubject, strongestOf } from '../policy/intent.js';
import { keyOf } from '../store/store.js';
import { markSchema } from './ledgers.js';
import type { SourceState } from './scan/source-state.js';
import type { Workspace } from './workspace.js';

/** The strongest intent in the subjects of the commits since the base, where the policy reads them. */
export async function intentOfCommits({ policy, session, base, head }: Workspace): Promise<Intent | undefined> {
  if (policy.intent !== 'commits' || !base || base === head) return undefined;
  return strongestOf(((await session.git?.subjectsSince(base)) ?? []).map(intentOfSubject));
}

/** The strongest intent that anyone has stated for this source, so that a weaker one cannot drop a gate. */
export async function standingIntent(
  workspace: Workspace,
  source: SourceState,
  hasChanges: boolean,
  stated: Intent | undefined,
): Promise<Intent | undefined> {
  const { store, base } = workspace;
  // An unchanged base is everyone's source, and one caller's claim must not hold it for the others.
  if (!hasChanges) return stated;
  const keyFor = (intent: Intent) => keyOf(`${base} ${source.digest} ${intent}`);
  if (stated) await store.put('intent', keyFor(stated), markSchema, { format: formatOf('mark'), value: stated });
  const earlier = await Promise.all(
    INTENTS.map(async (intent) => (await store.get('intent', keyFor(intent), markSchema)) && intent),
  );
  return strongestOf([...earlier, await intentOfCommits(workspace)]);
}
