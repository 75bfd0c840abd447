import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import { attempt, GatewrightError, refuse } from '../../core/errors.js';
import { stampOf } from '../../host/files.js';
import { expand, fromCaller } from '../../host/find-files.js';
import { lockFolder, withLock } from '../../host/processes/lock.js';
import { digestOf } from '../../integrity/digest.js';
import { evidenceRules, outputPatterns } from '../../policy/policy.js';
import { approvalsOf } from '../approvals.js';
import type { Call } from '../call.js';
import { guardedChanges } from '../scan/guarded-changes.js';
import { sourceStateOf } from '../scan/source-state.js';
import { perSession } from '../session.js';
import type { Workspace } from '../workspace.js';
import { openWorkspace } from '../workspace.js';
import { surroundingsOf } from './surroundings.js';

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

/** What else a job's result depends on, besides the policy, the source, its surroundings, guarded files and approvals. */
export type Watch = (workspace: Workspace) => unknown;

async function stateOf({ session }: Call, watch: Watch): Promise<string> {
  const workspace = await openWorkspace(session);
  const source = await sourceStateOf(workspace);
  const { trusted, base, head } = workspace;
  const approvals = (await approvalsOf(workspace)).all();
  return digestOf([
    trusted,
    base,
    head,
    source.digest,
    await guardedChanges(workspace, source),
    approvals,
    await surroundingsOf(workspace, source),
    await watch(workspace),
  ]);
}

/** Watches the policy's result files, and any others that a call names. */
export function resultFiles(named: readonly unknown[]): Watch {
  return (workspace) => {
    const { policy } = workspace;
    const patterns = [
      ...outputPatterns(policy),
      ...[...evidenceRules(policy).values()].flatMap(({ files = [] }) => files),
      ...named.filter((one) => typeof one === 'string').map((one) => fromCaller(workspace, one)),
    ];
    return patterns.map((pattern) => {
      const files = attempt(() => expand(workspace, pattern));
      return files instanceof GatewrightError
        ? files.code
        : files.map(({ path, stats }) => `${stampOf(stats)} ${path}`);
    });
  };
}

function start(call: Call, work: (call: Call) => Promise<unknown>, watch: Watch): Job {
  const controller = new AbortController();
  const waiting = new Set<Call>();
  const progress = (message: string) => {
    for (const waiter of waiting) waiter.progress(message);
  };
  const { session, worktreeNamed } = call;
  const { signal } = controller;
  const wait = { signal, onWait: () => progress('Waiting for another process that runs commands in this workspace') };
  const outcome = turns(session)(() =>
    withLock(lockFolder(session.root, session.git?.ownFolder), wait, async (lockHolder) => {
      const result = await work({ session, worktreeNamed, lockHolder, signal, progress });
      return { result, state: waiting.size > 0 ? undefined : await stateOf(call, watch) };
    }),
  );
  const job = { controller, waiting, finished: false, outcome };
  const finish = () => {
    job.finished = true;
  };
  outcome.then(finish, finish);
  return job;
}

/**
 * Runs work that may outlast the caller's patience. It then returns undefined and goes on, and the same request picks it
 * up, unless something that it looked at has changed since it ended.
 */
export async function asJob<T>(
  call: Call,
  request: unknown,
  work: (call: Call) => Promise<T>,
  watch: Watch,
): Promise<T | undefined> {
  const all = jobs(call.session);
  const key = digestOf([request, call.worktreeNamed]);
  for (const [other, { finished }] of all) if (all.size >= MAX_JOBS && finished && other !== key) all.delete(other);
  if (!all.has(key) && all.size >= MAX_JOBS)
    refuse('busy', `${MAX_JOBS} calls are already waiting for commands. Try again when they have ended.`);
  const job = all.get(key) ?? start(call, work, watch);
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
    if (outcome.state === undefined || outcome.state === (await stateOf(call, watch))) return outcome.result as T;
  } catch (error) {
    forget();
    throw error;
  } finally {
    patience.abort();
    job.waiting.delete(call);
    call.signal.removeEventListener('abort', cancel);
  }
  return asJob(call, request, work, watch);
}

/** Does work that uses the host's network while no other worktree does, since their tests would want the same ports. */
export async function aloneInRepository<T>({ session, signal, progress }: Call, work: () => Promise<T>): Promise<T> {
  const { git } = session;
  if (!git || (await git.worktrees()).length < 2) return work();
  const wait = { signal, onWait: () => progress('Waiting for the tests of another worktree') };
  return withLock(`${lockFolder(git.commonFolder, git.commonFolder)}-all`, wait, work);
}
