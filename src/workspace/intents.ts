import { isProse } from '../change/code-files.js';
import { digestsOf } from '../change/units.js';
import { formatOf } from '../integrity/signed-record.js';
import type { Intent } from '../policy/intent.js';
import { derivesIntent, INTENTS, intentOfSubject, strongestOf } from '../policy/intent.js';
import { keyOf } from '../store/store.js';
import { markSchema } from './ledgers.js';
import type { ChangedCode } from './scan/changed-code.js';
import type { Workspace } from './workspace.js';

/** So many units stand for a change. */
const MARKED_UNITS = 50;

/** The strongest intent in the subjects of the commits since the base, where the policy reads them. */
export async function intentOfCommits({ policy, session, base, head }: Workspace): Promise<Intent | undefined> {
  if (!derivesIntent(policy) || !base || base === head) return undefined;
  return strongestOf(((await session.git?.history.subjectsSince(base)) ?? []).map(intentOfSubject));
}

/** No test can show a fix that has no unit, such as one of styles or of a dependency. */
export async function claimedByCommits(workspace: Workspace, { code }: ChangedCode): Promise<Intent | undefined> {
  const intent = await intentOfCommits(workspace);
  return intent && (digestsOf(code).length > 0 ? intent : 'refactor');
}

/** Nothing can fail before a change to prose or types alone. */
export const changesNoCode = ({ sourcePaths, code }: ChangedCode): boolean =>
  sourcePaths.length > 0 && sourcePaths.every((path) => isProse(path) || code.onlyRetyped.includes(path));

/** Keeps a stated intent with each unit, and gives the strongest that any still has. A refactor must be stated for all. */
async function keptIntent({ store }: Workspace, units: readonly string[], stated: Intent | undefined) {
  const keyFor = (unit: string, intent: Intent) => keyOf(`${unit} ${intent}`);
  const marked = units.toSorted().slice(0, MARKED_UNITS);
  for (const unit of marked)
    if (stated)
      await store.put('intent', keyFor(unit, stated), markSchema, { format: formatOf('mark'), value: stated });
  const kept = INTENTS.map(async (intent) => {
    const marks = await Promise.all(marked.map((unit) => store.get('intent', keyFor(unit, intent), markSchema)));
    return marks.some(Boolean) && (intent !== 'refactor' || marks.every(Boolean)) ? intent : undefined;
  });
  return strongestOf([stated, ...(await Promise.all(kept))]);
}

/** The intent that a change is judged under, if anyone has said. One that was stated for a unit cannot be lowered while that stays. */
export async function standingIntent(
  workspace: Workspace,
  changed: ChangedCode,
  stated: Intent | undefined,
): Promise<Intent | undefined> {
  const kept = await keptIntent(workspace, digestsOf(changed.code), stated);
  const readsCommits = !kept || workspace.policy.intent === 'commits';
  const intent = strongestOf([kept, readsCommits ? await claimedByCommits(workspace, changed) : undefined]);
  return intent && changesNoCode(changed) ? 'refactor' : intent;
}
