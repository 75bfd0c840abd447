import { EnvHttpProxyAgent, fetch, interceptors } from 'undici';

// This is bundled apart, since only a CI job needs it and it is large.

const SECONDS = 240;

/** It heeds the proxy variables and `retry-after`, and follows redirects. GitHub may answer a rate limit with 403. */
export async function request(url: string, method: 'GET' | 'POST', headers: Record<string, string>) {
  const agent = new EnvHttpProxyAgent({ headersTimeout: 20_000, bodyTimeout: 20_000 });
  const retry = interceptors.retry({
    maxRetries: 3,
    maxTimeout: 60_000,
    methods: ['GET', 'POST'],
    statusCodes: [403, 429, 500, 502, 503, 504],
    throwOnError: false,
  });
  try {
    const signal = AbortSignal.timeout(SECONDS * 1000);
    const response = await fetch(url, { method, headers, dispatcher: agent.compose(retry), signal });
    return { status: response.status, headers: Object.fromEntries(response.headers), text: await response.text() };
  } finally {
    await agent.destroy();
  }
}
