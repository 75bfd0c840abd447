import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, readFileSync, statSync } from 'node:fs';
import { createServer, request } from 'node:http';
import { join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { Client as Client2, StreamableHTTPClientTransport as Http2 } from '@modelcontextprotocol/client';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { expect, onTestFinished, test, vi } from 'vitest';
import { serveOverHttp } from '../../src/mcp/http.js';
import { Session } from '../../src/workspace/session.js';
import { TOOLS } from '../../tools/index.js';
import { isRunning } from '../support/processes.js';
import { evalRows, MAIN, nodeCommand, Project, scratch, soon, writes } from '../support/project.js';

const TOKEN = 'the token';
const AUTHORISED = { authorization: `Bearer ${TOKEN}` };
const PING = JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'ping' });

async function listen(project = Project.create()) {
  const session = await Session.open({ root: project.root, state: project.state, allowCommands: true });
  const { url, server } = await serveOverHttp({ tools: TOOLS, session, patienceMs: 3_600_000 }, 0, TOKEN);
  onTestFinished(() => server.close().closeAllConnections());
  return { url, server };
}

const begin = (url, headers = {}) =>
  request(url, {
    method: 'POST',
    agent: false,
    headers: {
      'content-type': 'application/json',
      accept: 'application/json, text/event-stream',
      ...AUTHORISED,
      ...headers,
    },
  }).on('error', () => undefined);

async function statusOf(pending) {
  const [response] = await once(pending, 'response');
  await once(response.resume(), 'end');
  return response.statusCode;
}

async function spawnServer({ root, state }, env = {}) {
  const args = [MAIN, 'serve', '--http', '--port', '0', '--root', root, '--state', state];
  const server = spawn(process.execPath, args, { env: { ...process.env, ...env } });
  onTestFinished(() => void server.kill());
  const said = String(await once(server.stderr, 'data'));
  return { said, url: /http:\S+/.exec(said)?.[0] };
}

test('serve --http answers 401 without the token, which it keeps in a file that only its user can read', async () => {
  const project = Project.create();
  const { url, said } = await spawnServer(project);
  const file = join(project.state, 'http-token');
  const token = readFileSync(file, 'utf8').trim();
  expect([statSync(file).mode & 0o777, said.includes(file), said.includes(token)]).toEqual([0o600, true, false]);
  for (const [authorization, status] of [
    ['', 401],
    ['Bearer ', 401],
    [`Bearer ${token}x`, 401],
    [`Bearer ${token}`, 200],
  ])
    expect(await statusOf(begin(url, { authorization }).end(PING)), authorization).toBe(status);
  chmodSync(file, 0o644);
  expect((await spawnServer(project)).said).toMatch(/^token-needed: .*other users can read it/);
});

test('serve --http passes the generic scenarios of the MCP conformance suite', async () => {
  const served = await spawnServer(Project.create(), { GATEWRIGHT_HTTP_TOKEN: TOKEN });
  // The suite cannot send a header of ours, so a relay adds the token and leaves all else.
  const relay = createServer((asked, reply) =>
    asked.pipe(
      request(served.url, { method: asked.method, headers: { ...asked.headers, ...AUTHORISED } }, (answer) =>
        answer.pipe(reply.writeHead(answer.statusCode, answer.headers)),
      ).on('error', () => reply.destroy()),
    ),
  );
  await once(relay.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => relay.close().closeAllConnections());
  const url = `http://127.0.0.1:${relay.address().port}/mcp`;
  const cwd = scratch();
  for (const scenario of [
    'server-initialize',
    'ping',
    'tools-list',
    'resources-list',
    'prompts-list',
    'dns-rebinding-protection',
  ]) {
    const args = [resolve('node_modules/.bin/conformance'), 'server', '--url', url, '--scenario', scenario];
    const { stdout } = await promisify(execFile)(process.execPath, args, { cwd });
    expect(stdout, scenario).toMatch(/Passed: ([1-9]\d*)\/\1, 0 failed/);
  }
});

test('clients of both SDKs get verdicts over HTTP at once', async () => {
  const project = Project.create().write({ 'out/1.jsonl': evalRows(36, 36), 'out/2.jsonl': evalRows(150, 200) });
  const url = new URL((await listen(project)).url);
  const identity = { name: 'test', version: '1.0.0' };
  const decisions = [
    [
      new Client(identity),
      new StreamableHTTPClientTransport(url, { requestInit: { headers: AUTHORISED } }),
      'out/1.jsonl',
    ],
    [
      new Client2(identity, { versionNegotiation: { mode: { pin: '2026-07-28' } } }),
      new Http2(url, { requestInit: { headers: AUTHORISED } }),
      'out/2.jsonl',
    ],
  ].map(async ([client, transport, file]) => {
    await client.connect(transport);
    onTestFinished(() => client.close());
    const args = { packs: ['core:evals/pass-rate'], evidence: [file] };
    return (await client.callTool({ name: 'evaluate_gates', arguments: args })).structuredContent.decision;
  });
  expect(await Promise.all(decisions)).toEqual(['PROMOTE', 'ROLLBACK']);
});

test('only loopback is served, and only under a loopback Host and Origin', async () => {
  const { url, server } = await listen();
  expect(server.address().address).toBe('127.0.0.1');
  for (const [headers, status] of [
    [{}, 200],
    [{ host: 'localhost:7423', origin: 'http://localhost:3000' }, 200],
    [{ host: 'site.invalid' }, 403],
    [{ host: 'localhost.site.invalid' }, 403],
    [{ origin: 'https://site.invalid' }, 403],
    [{ origin: 'http://127.0.0.1.site.invalid' }, 403],
    [{ origin: 'null' }, 403],
    [{ 'content-type': 'text/plain' }, 415],
  ])
    expect(await statusOf(begin(url, headers).end(PING)), JSON.stringify(headers)).toBe(status);
  expect(await statusOf(begin(`${url}/other`).end(PING))).toBe(404);
});

test('a body over 4 MiB or a malformed one is refused, and the next request works', async () => {
  const { url } = await listen();
  const declared = begin(url, { 'content-length': 4 * 2 ** 20 + 1 });
  declared.write('{');
  expect(await statusOf(declared)).toBe(413);
  const chunked = begin(url);
  chunked.write(PING.padEnd(4 * 2 ** 20 + 1));
  expect(await statusOf(chunked)).toBe(413);
  expect(await statusOf(begin(url).end('{"cut'))).toBe(400);
  expect(await statusOf(begin(url).end(PING.padEnd(4 * 2 ** 20)))).toBe(200);
});

test('the 65th request in progress is turned away, and a dropped one frees its place', async () => {
  const { url, server } = await listen();
  let arrived = 0;
  server.on('request', () => arrived++);
  const unfinished = Array.from({ length: 64 }, () => begin(url));
  for (const pending of unfinished) pending.write(' ');
  await vi.waitUntil(() => arrived === 64, { timeout: 120_000 });
  expect(await statusOf(begin(url).end(PING))).toBe(503);
  unfinished.pop().destroy();
  await vi.waitUntil(async () => (await statusOf(begin(url).end(PING))) === 200, { timeout: 120_000 });
  expect(await Promise.all(unfinished.map((pending) => statusOf(pending.end(PING))))).toEqual(Array(63).fill(200));
});

test('a port that is taken is refused by code', async () => {
  const project = Project.create();
  const { port } = new URL((await listen(project)).url);
  const { code, stderr } = await project.cli(['serve', '--http', '--port', port]);
  expect([code, stderr]).toEqual([2, expect.stringMatching(/^port-unavailable: /)]);
});

test('a 2025 client cancels its own command over HTTP, and not that of another client with the same request id', async () => {
  const hang = nodeCommand(
    `${writes('out/pid', '')} fs.writeFileSync('out/pid', String(process.pid)); setTimeout(() => {}, 60000)`,
  );
  const project = Project.create({ 'gatewright.yaml': { commands: { hang } } });
  const url = new URL((await listen(project)).url);
  async function start(args) {
    const client = new Client({ name: 'test', version: '1.0.0' });
    await client.connect(new StreamableHTTPClientTransport(url, { requestInit: { headers: AUTHORISED } }));
    onTestFinished(() => client.close());
    const controller = new AbortController();
    client
      .callTool({ name: 'evaluate_gates', arguments: { run: ['hang'], ...args } }, undefined, {
        signal: controller.signal,
      })
      .catch(() => undefined);
    return controller;
  }
  const first = await start({});
  await soon(() => expect(project.read('out/pid')).not.toBe(''));
  const pid = Number(project.read('out/pid'));
  const second = await start({ export: true });
  await new Promise((done) => setTimeout(done, 200));
  second.abort();
  await new Promise((done) => setTimeout(done, 300));
  expect(isRunning(pid)).toBe(true);
  first.abort();
  await soon(() => expect(isRunning(pid)).toBe(false));
});

test("a 2025 client's call goes on when its connection drops", async () => {
  const waits = nodeCommand(
    `${writes('out/begun', '')} setInterval(() => fs.existsSync('out/go') && (fs.writeFileSync('out/done', ''), process.exit()), 20)`,
  );
  const project = Project.create({ 'gatewright.yaml': { commands: { waits } } });
  const { url, server } = await listen(project);
  const closed = new Promise((done) => server.once('request', (_, response) => response.once('close', done)));
  const params = { name: 'evaluate_gates', arguments: { run: ['waits'] } };
  const pending = begin(url).end(JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'tools/call', params }));
  await soon(() => project.read('out/begun'));
  pending.destroy();
  await closed;
  await soon(() => project.write({ 'out/go': '' }).read('out/done'));
});
