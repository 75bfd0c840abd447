import { execFileSync, spawnSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';

export const MAIN = resolve('dist/main.js');
const cleanups = [];
export const afterwards = (cleanup) => cleanups.push(cleanup);

export async function cleanUp() {
  while (cleanups.length > 0) await cleanups.pop()();
}

export const range = (length, make) => Array.from({ length }, (_, at) => make(at));
export const lines = (length, make) => range(length, (at) => `${JSON.stringify(make(at))}\n`).join('');
export const sourceFiles = (count, folder = 'src') =>
  Object.fromEntries(
    range(count, (at) => [`${folder}/d${Math.floor(at / 50)}/f${at}.js`, `export const value = ${at};\n`]),
  );

export async function connect(args) {
  const client = new Client({ name: 'bench', version: '1.0.0' });
  await client.connect(new StdioClientTransport({ command: process.execPath, args }));
  return client;
}

export async function callOn(client, name, args) {
  const result = await client.callTool({ name, arguments: args }, undefined, { timeout: 600_000 });
  if (result.isError) throw new Error(result.content[0].text);
  return result.structuredContent;
}

/** A scratch repository with `files` committed and `out/` ignored. */
export function workspace(files = {}) {
  const home = mkdtempSync(join(tmpdir(), 'gatewright-bench-'));
  afterwards(() => rmSync(home, { recursive: true, force: true }));
  const [root, state] = [join(home, 'repo'), join(home, 'state')];
  const git = (...args) =>
    execFileSync(
      'git',
      ['-c', 'user.name=Bench', '-c', 'user.email=bench@example.invalid', '-c', 'gc.auto=0', ...args],
      { cwd: root, maxBuffer: 2 ** 28 },
    );
  const write = (more) => {
    for (const [path, content] of Object.entries(more)) {
      const isData = typeof content === 'string' || Buffer.isBuffer(content);
      mkdirSync(dirname(join(root, path)), { recursive: true });
      if (content === null) rmSync(join(root, path));
      else writeFileSync(join(root, path), isData ? content : JSON.stringify(content));
    }
  };
  write({ '.gitignore': 'out/\n', ...files });
  const commit = () => {
    git('add', '-A');
    git('commit', '-qm', 'Start');
  };
  git('init', '-q');
  commit();
  const flags = ['--root', root, '--state', state];
  async function serve() {
    const client = await connect([MAIN, 'serve', ...flags, '--allow-commands', '--pending-after', '600']);
    afterwards(() => client.close());
    return Object.assign((name, args = {}) => callOn(client, name, args), { client });
  }
  return { root, state, git, commit, write, flags, serve };
}

export const median = (values) => values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)];

/** Median milliseconds of each job after a warm-up. They take turns, so that a change in load touches all alike. */
export async function race(rounds, ...jobs) {
  const times = jobs.map(() => []);
  for (let round = 0; round <= rounds; round++) {
    for (const [at, job] of jobs.entries()) {
      const start = performance.now();
      await job(round);
      if (round > 0) times[at].push(performance.now() - start);
    }
  }
  return times.map(median);
}

const PEAK = 'data:text/javascript,process.on("exit",()=>console.error("peak",process.resourceUsage().maxRSS))';

/** Runs Node to its end, through a small shell: a child forked from this process would start with this one's peak memory. */
export function runNode(args) {
  const { stdout, stderr } = spawnSync(
    'sh',
    ['-c', '"$@"; exit $?', 'sh', process.execPath, '--import', PEAK, ...args],
    { encoding: 'utf8', maxBuffer: 2 ** 28 },
  );
  return { stdout, stderr, peakMiB: Math.round(Number(/peak (\d+)/.exec(stderr)[1]) / 1024) };
}

export function ensure(holds, what) {
  if (!holds) throw new Error(`The benchmark did not do its work: ${what}`);
}

export function print(measure, value, limit, unit, detail = '') {
  const target = limit === undefined ? 'none' : `${limit}${unit}${value > limit ? ' **missed**' : ''}`;
  console.log(`| ${measure} | ${unit === 'x' ? value.toFixed(2) : Math.round(value)}${unit} | ${target} | ${detail} |`);
}

export const printRatio = (measure, ours, baseline, limit) =>
  print(measure, ours / baseline, limit, 'x', `${ours.toFixed(1)} ms against ${baseline.toFixed(1)} ms`);

/** Lets git's index settle, so that its baseline does not re-read files that look too new. */
export async function settle({ git }) {
  await sleep(1_100);
  git('status');
}
