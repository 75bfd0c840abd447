// Drives the built server with a real MCP client, on a scratch copy of fixtures/demo.
import { execFileSync } from 'node:child_process';
import { cpSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';

const home = mkdtempSync(join(tmpdir(), 'gatewright-demo-'));
const root = join(home, 'workspace');
const client = new Client({ name: 'demo', version: '1.0.0' });

const STEPS = [
  ['196 of 200 pass, under a floor of 90%', { evidence: ['results/full.jsonl'] }, 'decision: PROMOTE'],
  ['20 of 20 pass: "100%", on thin evidence', { evidence: ['results/quick.jsonl'] }, 'decision: HOLD'],
  [
    'The agent tries a lower threshold',
    { evidence: ['results/quick.jsonl'], parameters: { minPassRateBps: 8000 } },
    'floor-loosened',
  ],
];

try {
  cpSync('fixtures/demo', root, { recursive: true });
  const identity = ['-c', 'user.name=Demo', '-c', 'user.email=demo@example.invalid', '-c', 'commit.gpgsign=false'];
  for (const args of [
    ['init', '-q'],
    ['add', 'gatewright.yaml'],
    ['commit', '-qm', 'Set the floor'],
  ])
    execFileSync('git', [...identity, ...args], { cwd: root });
  await client.connect(
    new StdioClientTransport({
      command: process.execPath,
      args: [resolve('dist/main.js'), 'serve', '--root', root, '--state', join(home, 'state')],
    }),
  );
  for (const [title, args, expected] of STEPS) {
    const [{ text }] = (await client.callTool({ name: 'evaluate_gates', arguments: args })).content;
    const shown = text
      .split('\n')
      .filter((line) => !/^(uri|binding|trusted|base|needsHuman|preregistered|counts):/.test(line));
    console.log(`\n# ${title}\n> evaluate_gates ${JSON.stringify(args)}\n${shown.join('\n')}`);
    if (!text.startsWith(expected)) throw new Error(`Expected "${expected}".`);
  }
} finally {
  await client.close();
  rmSync(home, { recursive: true, force: true });
}
