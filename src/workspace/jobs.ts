import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import { refuse } from '../core/errors.js';
import { digestOf } from '../integrity/digest.js';
import type { Call } from './call.js';
import { sourceStateOf } from './scan/source-state.js';
import { perSession } from './session.js';
import { openWorkspace } from './workspace.js';

interface Job {
  controller: AbortController;
  waiting: Set<Call>;
  finished: boolean;
  /** `state` is set only if nobody was waiting when the job ended. */
  outcome: Promise<{ result: unknown; state: string | undefined }>;
}

const MAX_JOBS = 32;
const jobs = perSession(() => new Map<string, Job>());
/** Commands share the workspace and its output files, so they run one call at a time. */
const turns = perSession(() => pLimit(1));

export const PENDING_ADVICE = 'The commands are still running. Make the same call again to pick up the result.';

async function stateOf({ session }: Call): Promise<string> {
  const workspace = await openWorkspace(session);
  return `${workspace.trusted} ${(await sourceStateOf(workspace)).digest}`;
}

function start(call: Call, work: (call: Call) => Promise<unknown>): Job {
  const controller = new AbortController();
  const waiting = new Set<Call>();
  const progress = (message: string) => {
    for (const waiter of waiting) waiter.progress(message);
  };
  const outcome = turns(call.session)(async () => {
    const result = await work({ session: call.session, signal: controller.signal, progress });
    return { result, state: waiting.size > 0 ? undefined : await stateOf(call) };
  });
  const job = { controller, waiting, finished: false, outcome };
  const finish = () => {
    job.finished = true;
  };
  outcome.then(finish, finish);
  return job;
}

/**
 * Runs work that may outlast the caller's patience. It then returns undefined and goes on, and the same request picks it
 * up, unless the source has changed since it ended.
 */
export async function asJob<T>(call: Call, request: unknown, work: (call: Call) => Promise<T>): Promise<T | undefined> {
  const all = jobs(call.session);
  const key = digestOf(request);
  for (const [other, { finished }] of all) if (all.size >= MAX_JOBS && finished && other !== key) all.delete(other);
  if (!all.has(key) && all.size >= MAX_JOBS)
    refuse('busy', `${MAX_JOBS} calls are already waiting for commands. Try again when they have ended.`);
  const job = all.get(key) ?? start(call, work);
  const forget = () => all.get(key) === job && all.delete(key);
  const cancel = () => {
    if (job.waiting.size > 1) return;
    job.controller.abort();
    forget();
  };
  all.set(key, job);
  job.waiting.add(call);
  call.signal.addEventListener('abort', cancel);
  if (call.signal.aborted) cancel();
  const patience = new AbortController();
  try {
    const givingUp =
      call.patienceMs === undefined ? [] : [sleep(call.patienceMs, undefined, { signal: patience.signal })];
    const outcome = await Promise.race([job.outcome, ...givingUp]);
    if (!outcome) return undefined;
    forget();
    // The request is the key, and a request always has the same type of result.
    if (outcome.state === undefined || outcome.state === (await stateOf(call))) return outcome.result as T;
  } catch (error) {
    forget();
    throw error;
  } finally {
    patience.abort();
    job.waiting.delete(call);
    call.signal.removeEventListener('abort', cancel);
  }
  return asJob(call, request, work);
}
