import { decodeJson } from '../../core/decode.js';
import { refuse } from '../../core/errors.js';
import { dig } from '../../core/json.js';
import { LIMITS } from '../../core/limits.js';
import { asNumber, asText } from '../../evidence/reading.js';
import { readBounded } from '../../host/files.js';
import type { GitHubApi } from '../../host/github.js';
import { rerunFailed } from '../../host/github.js';

/** What a CI job is to judge. */
export interface CiJob {
  trustedRef: string | undefined;
  changeId: string | undefined;
  /** On GitHub, the pull request whose reviews may count. */
  pull?: { api: GitHubApi; number: number; head: string | undefined } | undefined;
}

type Variables = Record<string, string | undefined>;

const remoteBranch = (name: unknown) => (typeof name === 'string' && name ? `refs/remotes/origin/${name}` : undefined);

function eventIn(env: Variables): unknown {
  const file =
    env.GITHUB_EVENT_PATH ??
    refuse('ci-event-unknown', 'GITHUB_EVENT_PATH is not set, so this is no GitHub Actions job.');
  return decodeJson(readBounded(file, 'at GITHUB_EVENT_PATH', LIMITS.documentBytes), 'The event');
}

const apiIn = (env: Variables): GitHubApi => ({
  url: env.GITHUB_API_URL ?? 'https://api.github.com',
  repository: env.GITHUB_REPOSITORY ?? '',
  token: env.GATEWRIGHT_GITHUB_TOKEN,
});

/** Starts again the failed runs of the commit that a review's run has passed, and gives their ids. Each judges afresh. */
export function rerunAfterReview(env: Variables): Promise<number[]> {
  const run = dig(eventIn(env), 'workflow_run');
  const workflow = asNumber(dig(run, 'workflow_id'));
  const commit = asText(dig(run, 'head_sha'));
  if (!workflow || !commit) refuse('ci-event-unknown', '--rerun is for the event workflow_run.');
  return rerunFailed(apiIn(env), workflow, commit);
}

export function githubJob(env: Variables): CiJob {
  const event = eventIn(env);
  const queued = /\/pr-(\d+)-[\da-f]+$/.exec(String(dig(event, 'merge_group', 'head_ref')))?.[1];
  const number = asNumber(dig(event, 'pull_request', 'number')) ?? (queued ? Number(queued) : undefined);
  const api = apiIn(env);
  return {
    // In a merge queue, the entries ahead of this one have been judged on their own, and land before it.
    trustedRef:
      asText(dig(event, 'merge_group', 'base_sha')) ??
      remoteBranch(dig(event, 'pull_request', 'base', 'ref') ?? dig(event, 'repository', 'default_branch')),
    changeId: number === undefined ? undefined : `pr-${number}`,
    pull: number === undefined ? undefined : { api, number, head: asText(dig(event, 'pull_request', 'head', 'sha')) },
  };
}

export function gitlabJob({
  CI_MERGE_REQUEST_TARGET_BRANCH_NAME: target,
  CI_DEFAULT_BRANCH: usual,
  CI_MERGE_REQUEST_IID: number,
}: Variables): CiJob {
  return { trustedRef: remoteBranch(target ?? usual), changeId: number && `mr-${number}` };
}
