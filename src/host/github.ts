import { createRequire } from 'node:module';
import * as z from 'zod';
import { parseJsonText } from '../core/decode.js';
import { refuse } from '../core/errors.js';
import { installedPath } from '../core/installed.js';
import { parseAs } from '../core/schema.js';
import type { PullRequest, Review } from '../verdict/rules/reviews.js';

const MOST_PAGES = 100;

const userSchema = z.object({ login: z.string(), type: z.string().optional() });
const pullSchema = z.object({ user: userSchema, head: z.object({ sha: z.string() }) });
const reviewsSchema = z.array(
  z.object({ user: userSchema.nullable(), state: z.string(), commit_id: z.string().nullish() }),
);

const runsSchema = z.object({ workflow_runs: z.array(z.object({ id: z.int() })) });

export interface GitHubApi {
  url: string;
  repository: string;
  token: string | undefined;
}

function causeOf(status: number, headers: Record<string, string>, permission: string): string {
  if (status === 429 || headers['retry-after'] || headers['x-ratelimit-remaining'] === '0')
    return 'Its rate limit was reached. Run the job again later.';
  return status >= 500 ? 'It is failing. Run the job again later.' : `The job needs the permission "${permission}".`;
}

async function send({ token }: GitHubApi, method: 'GET' | 'POST', url: string, permission: string) {
  const client: typeof import('./http-client.js') = createRequire(import.meta.url)(
    installedPath('dist', 'http-client.cjs'),
  );
  const given = { accept: 'application/vnd.github+json', ...(token && { authorization: `Bearer ${token}` }) };
  const { status, headers, text } = await client
    .request(url, method, given)
    .catch(() => refuse('host-unavailable', "GitHub's API could not be reached."));
  if (status >= 300)
    refuse('host-unavailable', `GitHub's API answered ${status}. ${causeOf(status, headers, permission)}`);
  return { headers, text };
}

async function get<T>(api: GitHubApi, url: string, schema: z.ZodType<T>, permission = 'pull-requests: read') {
  const { headers, text } = await send(api, 'GET', url, permission);
  const value = parseAs(schema, parseJsonText(text, "GitHub's answer"), 'host-unavailable', "GitHub's answer");
  return { value, next: /<([^>]+)>;\s*rel="next"/.exec(headers.link ?? '')?.[1] };
}

/** Starts each failed run of a workflow on a commit again, and gives their ids. */
export async function rerunFailed(api: GitHubApi, workflow: number, commit: string): Promise<number[]> {
  const actions = `${api.url}/repos/${api.repository}/actions`;
  const url = `${actions}/workflows/${workflow}/runs?head_sha=${encodeURIComponent(commit)}&status=failure&per_page=100`;
  const ids = (await get(api, url, runsSchema, 'actions: write')).value.workflow_runs.map(({ id }) => id);
  for (const id of ids) await send(api, 'POST', `${actions}/runs/${id}/rerun`, 'actions: write');
  return ids;
}

/** A pull request with all its reviews. A later page could withdraw an approval, so an error on any page refuses the whole. */
export async function fetchPullRequest(api: GitHubApi, number: number): Promise<PullRequest> {
  const address = `${api.url}/repos/${api.repository}/pulls/${number}`;
  const { value: pull } = await get(api, address, pullSchema);
  const reviews: Review[] = [];
  let url: string | undefined = `${address}/reviews?per_page=100`;
  for (let page = 0; url; page++) {
    if (page === MOST_PAGES || !url.startsWith(`${api.url}/`))
      refuse('host-unavailable', "GitHub's pages of reviews do not end, or lead to another host.");
    const { value, next }: { value: z.infer<typeof reviewsSchema>; next: string | undefined } = await get(
      api,
      url,
      reviewsSchema,
    );
    for (const { user, state, commit_id } of value)
      if (user) reviews.push({ login: user.login, isBot: user.type === 'Bot', state, commit: commit_id ?? undefined });
    url = next;
  }
  return { author: pull.user.login, head: pull.head.sha, reviews };
}
