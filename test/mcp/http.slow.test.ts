import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { request } from 'node:http';
import { resolve } from 'node:path';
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

const PING = JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'ping' });

async function listen(project = Project.create()) {
  const session = await Session.open({ root: project.root, state: project.state, allowCommands: true });
  const { url, server } = await serveOverHttp({ tools: TOOLS, session, patienceMs: 45_000 }, 0);
  onTestFinished(() => server.close().closeAllConnections());
  return { url, server };
}

const begin = (url, headers = {}) =>
  request(url, {
    method: 'POST',
    agent: false,
    headers: { 'content-type': 'application/json', accept: 'application/json, text/event-stream', ...headers },
  }).on('error', () => undefined);

async function statusOf(pending) {
  const [response] = await once(pending, 'response');
  await once(response.resume(), 'end');
  return response.statusCode;
}

test('serve --http passes the generic scenarios of the MCP conformance suite', async () => {
  const { root, state } = Project.create();
  const server = spawn(process.execPath, [MAIN, 'serve', '--http', '--port', '0', '--root', root, '--state', state]);
  onTestFinished(() => void server.kill());
  const [url] = /http:\/\/127\.0\.0\.1:\d+\/mcp/.exec(String(await once(server.stderr, 'data')));
  const cwd = scratch();
  for (const scenario of [
    'server-initialize',
    'ping',
    'tools-list',
    'resources-list',
    'prompts-list',
    'logging-set-level',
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
    [new Client(identity), new StreamableHTTPClientTransport(url), 'out/1.jsonl'],
    [new Client2(identity, { versionNegotiation: { mode: { pin: '2026-07-28' } } }), new Http2(url), 'out/2.jsonl'],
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
    await client.connect(new StreamableHTTPClientTransport(url));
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
