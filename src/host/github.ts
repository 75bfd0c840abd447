import * as z from 'zod';
import { refuse } from '../core/errors.js';
import { parseAs } from '../core/schema.js';
import type { PullRequest, Review } from '../verdict/rules/reviews.js';

const MOST_PAGES = 100;
const PAGE_SECONDS = 20;

const userSchema = z.object({ login: z.string(), type: z.string().optional() });
const pullSchema = z.object({ user: userSchema, head: z.object({ sha: z.string() }) });
const reviewsSchema = z.array(
  z.object({ user: userSchema.nullable(), state: z.string(), commit_id: z.string().nullish() }),
);

export interface GitHubApi {
  url: string;
  repository: string;
  token: string | undefined;
}

async function get<T>(
  { token }: GitHubApi,
  url: string,
  schema: z.ZodType<T>,
): Promise<{ value: T; next: string | undefined }> {
  const headers = { accept: 'application/vnd.github+json', ...(token && { authorization: `Bearer ${token}` }) };
  const response = await fetch(url, {
    headers,
    redirect: 'error',
    signal: AbortSignal.timeout(PAGE_SECONDS * 1000),
  }).catch(() => refuse('host-unavailable', "GitHub's API could not be reached."));
  if (!response.ok)
    refuse(
      'host-unavailable',
      `GitHub's API answered ${response.status}. The job needs the permission "pull-requests: read".`,
    );
  const value = parseAs(schema, await response.json().catch(() => undefined), 'host-unavailable', "GitHub's answer");
  return { value, next: /<([^>]+)>;\s*rel="next"/.exec(response.headers.get('link') ?? '')?.[1] };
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
