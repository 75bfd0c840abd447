import { connect } from 'node:net';
import { expect, onTestFinished, test, vi } from 'vitest';
import { fetchPullRequest } from '../../src/host/github.js';
import { serving } from '../support/actions.js';

const PULL = { user: { login: 'author' }, head: { sha: 'abc' } };

/** It first gives each of some answers, as a status and headers. */
async function apiThat(...first) {
  const { url } = await serving((request, response) => {
    response.writeHead(...(first.shift() ?? [200]));
    response.end(JSON.stringify(request.url.includes('/reviews') ? [] : PULL));
  });
  return { url, repository: 'shop/shop', token: 'token' };
}

test('a rate limit, a bad gateway and a redirect are all got past', async () => {
  const api = await apiThat([429, { 'retry-after': '1' }], [502], [301, { location: '/repositories/7/pulls/1' }]);
  expect(await fetchPullRequest(api, 1)).toEqual({ author: 'author', head: 'abc', reviews: [] });
});

test.each([
  [429, 'rate limit'],
  [502, 'It is failing'],
  [404, 'needs the permission'],
])('a lasting %i is given its own cause', async (status, words) => {
  await expect(fetchPullRequest(await apiThat(...Array(9).fill([status])), 1)).rejects.toThrow(words);
});

test("the runner's proxy is used", async () => {
  const api = await apiThat();
  const { server, url } = await serving();
  const tunnels = [];
  server.on('connect', (request, socket) => {
    tunnels.push(request.url);
    socket.on('error', () => undefined).write('HTTP/1.1 200 OK\r\n\r\n');
    socket.pipe(connect(new URL(api.url).port, '127.0.0.1')).pipe(socket);
  });
  for (const [name, value] of Object.entries({ http_proxy: url, no_proxy: '', NO_PROXY: '' })) vi.stubEnv(name, value);
  onTestFinished(() => vi.unstubAllEnvs());
  await fetchPullRequest(api, 1);
  expect(tunnels).toContain(new URL(api.url).host);
});
