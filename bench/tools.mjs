import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { build } from 'esbuild';
import pLimit from 'p-limit';
import {
  connect,
  ensure,
  lines,
  MAIN,
  print,
  printRatio,
  race,
  range,
  runNode,
  settle,
  sourceFiles,
  workspace,
} from './workbench.mjs';

const ECHO_SERVER = `import { McpServer } from '@modelcontextprotocol/server';
import { serveStdio } from '@modelcontextprotocol/server/stdio';
import * as z from 'zod';
serveStdio(() => {
  const server = new McpServer({ name: 'echo', version: '1.0.0' });
  server.registerTool('echo', { inputSchema: z.object({ text: z.string() }) }, ({ text }) => ({ content: [{ type: 'text', text }] }));
  return server;
});`;

export async function startup() {
  const { flags, state } = workspace();
  const outfile = join(state, 'echo.mjs');
  await build({
    stdin: { contents: ECHO_SERVER, resolveDir: '.' },
    outfile,
    bundle: true,
    minify: true,
    format: 'esm',
    platform: 'node',
  });
  const { ListToolsResultSchema } = await import('@modelcontextprotocol/sdk/types.js');
  const clients = [];
  const list = (args) => async () => {
    clients.push(await connect(args));
    await clients.at(-1).request({ method: 'tools/list' }, ListToolsResultSchema);
  };
  const [ours, echo] = await race(11, list([MAIN, 'serve', ...flags]), list([outfile]));
  await Promise.all(clients.map((client) => client.close()));
  printRatio('Start to first `tools/list`, against a bundled echo server', ours, echo, 1.5);
}

export async function evaluation() {
  const place = workspace(sourceFiles(1_000));
  place.write({ 'out/evals.jsonl': lines(1_000, (at) => ({ id: `i${at}`, passed: at % 50 > 0 })) });
  await settle(place);
  const call = await place.serve();
  const evaluate = async () =>
    ensure(
      (await call('evaluate_gates', { packs: ['core:evals/pass-rate'], evidence: ['out/evals.jsonl'] })).decision ===
        'PROMOTE',
      'evaluation',
    );
  const [ours, status] = await race(61, evaluate, () => place.git('status', '--porcelain', '-uall'));
  printRatio('Warm evaluation of 1,000 rows among 1,000 files, against `git status`', ours, status, 8);
}

export async function discovery() {
  const pack = readFileSync('gate-packs/evals/pass-rate.gatepack.yaml', 'utf8');
  const files = Object.fromEntries(
    range(1_000, (at) => [`gate-packs/p${at}.gatepack.yaml`, pack.replace('core:evals/pass-rate', `project:p${at}`)]),
  );
  const place = workspace(files);
  const call = await place.serve();
  const search = async () =>
    ensure((await call('discover_gate_packs', { query: 'accuracy' })).total > 1_000, 'discovery');
  const [ours, reading] = await race(15, search, () =>
    Object.keys(files).map((path) => readFileSync(join(place.root, path))),
  );
  printRatio('Warm discovery over 1,000 packs, against reading them', ours, reading, 5);
}

export async function packages() {
  const call = await workspace().serve();
  for (const [shape, dependsOn] of Object.entries({
    chained: (at) => (at > 0 ? [`T-${at - 1}`] : []),
    wide: (at) => (at > 0 ? ['T-0'] : []),
  })) {
    let largest = 0;
    const cycle = (count) => async (round) => {
      const tasks = range(count, (at) => ({
        taskId: `T-${at}`,
        requirementIds: ['R'],
        dependsOn: dependsOn(at),
        verificationCommands: ['npm test'],
        doneCriteria: ['Tests pass'],
      }));
      const built = await call('build_execution_package', {
        plan: {
          featureId: `${shape}-${count}-${round}`,
          requirements: [{ requirementId: 'R', acceptanceCriteria: 'Exports a CSV file' }],
          tasks,
        },
      });
      const verified = await call('verify_execution_package', { package: built.package });
      ensure(verified.pendingCount === count, 'packages');
      largest = Math.max(largest, ...[built, verified].map((reply) => Buffer.byteLength(JSON.stringify(reply))));
    };
    const [large, small] = await race(3, cycle(10_000), cycle(1_000));
    print(
      `Build and verify 10,000 ${shape} tasks, against 1,000`,
      large / small,
      12,
      'x',
      `${large.toFixed(0)} ms against ${small.toFixed(0)} ms; largest reply ${largest} bytes`,
    );
  }
}

export async function replay() {
  const place = workspace();
  place.write({
    'out/evals.jsonl': lines(10_000, (at) => ({ id: `i${at}`, slice: `s${at % 50}`, passed: at % 13 > 0 })),
  });
  const call = await place.serve();
  const { report } = await call('evaluate_gates', {
    packs: ['core:evals/pass-rate-by-slice'],
    evidence: ['out/evals.jsonl'],
  });
  const variants = (count) => (round) =>
    call('run_sensitivity_replay', {
      report,
      variants: range(count, (at) => ({ id: `v${round}-${at}`, parameters: { minSlicePassRateBps: 8_000 + at * 15 } })),
    });
  printRatio('128 variants of a 50-slice evaluation, against one', ...(await race(7, variants(128), variants(1))), 20);
}

export async function audit() {
  const place = workspace({ ...sourceFiles(20_000), 'gatewright.yaml': { commands: { check: { argv: ['true'] } } } });
  place.write(sourceFiles(20_000, 'out'));
  await settle(place);
  const call = await place.serve();
  const { base } = await call('begin_change');
  place.write({ 'src/d0/f0.js': 'export const value = 1;\n' });
  const claim = { files_changed: [{ path: 'src/d0/f0.js', change: 'modified' }] };
  const [warm, cold, status, start] = await race(
    5,
    async () => ensure((await call('audit_change', { base, claim, run: ['check'] })).accepted, 'audit'),
    () =>
      ensure(
        JSON.parse(
          runNode([
            MAIN,
            'change',
            'audit',
            '--base',
            base,
            '--claim',
            JSON.stringify(claim),
            '--run',
            'check',
            '--json',
            ...place.flags,
          ]).stdout,
        ).accepted,
        'audit',
      ),
    () => place.git('status', '--ignored', '--untracked-files=all'),
    () => runNode([MAIN, 'packs', ...place.flags]),
  );
  printRatio('Accepted audit of 40,000 files on a running server, against `git status --ignored`', warm, status, 5);
  printRatio('The same from the CLI, less start-up', cold - start, status, 5);
}

export async function qualification() {
  const names = range(67, (at) => `c${at}`);
  for (const argv of [['true'], [process.execPath, '-e', '0']]) {
    const policy = {
      commands: Object.fromEntries(names.map((name) => [name, { argv }])),
      qualification: { all: { cases: names.map((id) => ({ id, run: id, suites: ['contract'] })) } },
    };
    const call = await workspace({ 'gatewright.yaml': policy }).serve();
    const qualify = async () =>
      ensure((await call('run_qualification', { plan: 'all' })).gates[0].status === 'pass', 'qualification');
    const [ours, bare] = await race(5, qualify, () =>
      pLimit(4).map(names, () => promisify(execFile)(argv[0], argv.slice(1))),
    );
    printRatio(
      `67 qualification cases of \`${argv.length > 1 ? 'node -e 0' : 'true'}\`, against spawning them four at a time`,
      ours,
      bare,
      1.5,
    );
  }
}
