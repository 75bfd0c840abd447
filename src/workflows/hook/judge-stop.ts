import type { Call } from '../../workspace/call.js';
import { conversationBase } from '../../workspace/repository/local-base.js';
import { sourceChanges, sourceStateOf, survey } from '../../workspace/scan/source-state.js';
import type { Session } from '../../workspace/session.js';
import { openGoverned } from '../../workspace/workspace.js';
import type { HookOutcome, Stop } from './clients.js';
import type { Turn } from './turns.js';
import { NOTHING, Turns } from './turns.js';

async function openTurn(stop: Stop, session: Session): Promise<Turn> {
  const conversation = stop.conversation ?? `${session.root} ${session.now().toDateString()}`;
  const begun = survey(session);
  const start = session.trustsItsStart ? await conversationBase(session, conversation, stop.transcript) : undefined;
  if (start) session.startFrom(start);
  const workspace = await openGoverned(session);
  const source = await sourceStateOf(workspace, begun);
  return { workspace, source, start, turns: new Turns(workspace, conversation, source.digest) };
}

/** Notes the source as the person hands it to the agent. */
export async function notePrompt(stop: Stop, { session }: Call): Promise<HookOutcome> {
  if (!stop.isEcho) (await openTurn(stop, session)).turns.begin();
  return NOTHING;
}

/** Decides whether an agent that has stopped in one workspace may stay stopped. */
export async function judgeStop(stop: Stop, call: Call): Promise<HookOutcome> {
  const { session } = call;
  const { workspace, source, start, turns } = await openTurn(stop, session);
  if (!workspace.trusted)
    return turns.tellOnce('Gatewright gave no verdict, since this folder has no commit to compare with.');
  if (turns.changedNothing || (await sourceChanges(workspace, source))?.length === 0) return NOTHING;
  if (stop.pause) return turns.tellOnce(`Gatewright has not judged the change, since ${stop.pause}.`);

  // Most turns end above, so the code for verdicts is loaded only now.
  const { answerChange } = await import('./answer-change.js');
  return answerChange({ workspace, source, start, turns }, stop, call);
}
