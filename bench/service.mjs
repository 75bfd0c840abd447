import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { afterwards, callOn, ensure, lines, MAIN, print, printRatio, race, range, workspace } from './workbench.mjs';

const EVALUATE = { packs: ['core:evals/pass-rate'], evidence: ['out/evals.jsonl'] };

const REPORT_MEMORY =
  'data:text/javascript,process.on("SIGUSR2",()=>{gc();setTimeout(()=>{gc();console.error(JSON.stringify(process.memoryUsage()))},50)})';

function withResults() {
  const place = workspace();
  place.write({ 'out/evals.jsonl': lines(200, (at) => ({ id: `i${at}`, passed: true })) });
  return place;
}

const spaceOf = ({ state }, space) => join(state, 'v1', readdirSync(join(state, 'v1'))[0], space);

export async function http() {
  const place = withResults();
  const server = spawn(process.execPath, [
    '--expose-gc',
    '--import',
    REPORT_MEMORY,
    MAIN,
    'serve',
    '--http',
    '--port',
    '0',
    ...place.flags,
  ]);
  afterwards(() => server.kill() && once(server, 'exit'));
  const url = new URL(/http:\S+/.exec(String(await once(server.stderr, 'data')))[0]);
  const clients = range(32, () => new Client({ name: 'bench', version: '1.0.0' }));
  const headers = { authorization: `Bearer ${readFileSync(join(place.state, 'http-token'), 'utf8').trim()}` };
  for (const client of clients)
    await client.connect(new StreamableHTTPClientTransport(url, { requestInit: { headers } }));
  const [reports, memory] = [[], []];
  for (let round = 0; round < 6; round++) {
    await Promise.all(
      clients.map(async (client) => {
        for (let turn = 0; turn < 5; turn++) reports.push((await callOn(client, 'evaluate_gates', EVALUATE)).report);
      }),
    );
    server.kill('SIGUSR2');
    memory.push(JSON.parse(await once(server.stderr, 'data')));
  }
  await Promise.all(clients.map((client) => client.close()));
  const stored = new Set(readdirSync(spaceOf(place, 'evaluation')));
  print(
    `Records lost by 32 HTTP clients in ${reports.length} evaluations, none refused`,
    reports.filter((digest) => !stored.has(digest.slice(7))).length,
    0,
    '',
  );
  const inMiB = (key) => memory.map((usage) => Math.round(usage[key] / 2 ** 20)).join(', ');
  print(
    'Server heap after collection at the end of that run, against halfway',
    memory[5].heapUsed / memory[2].heapUsed,
    1.2,
    'x',
    `heap ${inMiB('heapUsed')} MiB and resident ${inMiB('rss')} MiB after each sixth`,
  );
}

export async function records() {
  const jobs = [];
  for (const count of [100_000, 100]) {
    const place = withResults();
    const call = await place.serve();
    const evaluate = async () => ensure((await call('evaluate_gates', EVALUATE)).decision === 'PROMOTE', 'evaluation');
    await evaluate();
    // Copies of one real record stand for the others: an evaluation reads none of them.
    const folder = spaceOf(place, 'evaluation');
    const record = readFileSync(join(folder, readdirSync(folder)[0]));
    for (let at = 1; at < count; at++) writeFileSync(join(folder, at.toString(16).padStart(64, '0')), record);
    jobs.push(evaluate);
  }
  execFileSync('sync');
  printRatio('Evaluation with 100,000 stored records, against 100', ...(await race(41, ...jobs)), 1.2);
}
