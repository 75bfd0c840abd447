import { execFile } from 'node:child_process';
import { chmodSync, mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { MAIN, Project } from '../support/project.js';
import { init } from '../support/starter.js';

// Real clients, installed afresh, with a home of their own and no network but loopback. It needs Linux.

const run = promisify(execFile);
const PACKAGES = ['@openai/codex@0.177.3', '@google/gemini-cli@0.72.0'];
const PORT = 4817;
const BASE = `http://127.0.0.1:${PORT}`;

const CLIENTS = {
  codex: {
    command: ['codex', 'exec', '--dangerously-bypass-hook-trust', 'Tidy the prices.'],
    env: { STANDIN_KEY: 'none' },
    files: (root) => ({
      '.codex/config.toml': `model = "standin"\nmodel_provider = "standin"\ncheck_for_update_on_startup = false
[analytics]\nenabled = false\n[feedback]\nenabled = false
[model_providers.standin]\nname = "standin"\nbase_url = "${BASE}/v1"\nenv_key = "STANDIN_KEY"\nwire_api = "responses"
[projects.${JSON.stringify(root)}]\ntrust_level = "trusted"\n`,
    }),
  },
  gemini: {
    command: ['gemini', '-m', 'gemini-2.5-pro', '--approval-mode', 'yolo', '-p', 'Tidy the prices.'],
    env: { GEMINI_API_KEY: 'none', GOOGLE_GEMINI_BASE_URL: BASE },
    files: (root) => ({
      '.gemini/trustedFolders.json': { [root]: 'TRUST_FOLDER' },
      '.gemini/settings.json': {
        security: { auth: { selectedType: 'gemini-api-key' } },
        privacy: { usageStatisticsEnabled: false },
        telemetry: { enabled: false },
        general: { enableAutoUpdate: false, enableAutoUpdateNotification: false },
      },
    }),
  },
};

let installed = process.env.GATEWRIGHT_TEST_CLIENTS;
beforeAll(async () => {
  if (installed) return;
  installed = mkdtempSync(join(tmpdir(), 'gatewright-clients-'));
  await run('npm', ['install', '--prefix', installed, '--ignore-scripts', ...PACKAGES]);
});
afterAll(() => process.env.GATEWRIGHT_TEST_CLIENTS ?? rmSync(installed, { recursive: true, force: true }));

const STEPS = [
  { tool: 'evaluate_gates' },
  { edits: [['src/price.js', 'Math.round', 'Math.floor']], says: 'Done.' },
  { edits: [['test/price.test.js', '846', '845']], says: 'Done now.' },
];

test.each(Object.keys(CLIENTS))(
  'in %s the tools load, a failure sends the agent back, and a bent test reaches the person',
  async (name) => {
    const { command, env, files } = CLIENTS[name];
    const project = Project.create({ 'src/app.js': null }, 'examples/shop');
    await init(project, '--client', name, '--hook');
    project.commit();
    const home = join(project.home, 'own');
    project.write(
      Object.fromEntries(Object.entries(files(project.root)).map(([path, text]) => [`../own/${path}`, text])),
    );
    project.write({ '../bin/gatewright': `#!/bin/sh\nexec '${process.execPath}' '${MAIN}' "$@"\n` });
    chmodSync(join(project.home, 'bin/gatewright'), 0o755);
    mkdirSync(join(home, 'tmp'));
    const PATH = [
      join(project.home, 'bin'),
      join(installed, 'node_modules/.bin'),
      dirname(process.execPath),
      '/usr/bin',
      '/bin',
    ].join(':');
    const model = [resolve('test/clients/scripted-model.mjs'), name, JSON.stringify({ port: PORT, steps: STEPS })];
    const { stdout } = await run('unshare', ['--map-root-user', '--net', process.execPath, ...model, ...command], {
      cwd: project.root,
      env: { PATH, HOME: home, TMPDIR: join(home, 'tmp'), ...env },
      maxBuffer: 2 ** 26,
    });
    const { requests, printed } = JSON.parse(stdout);
    expect(requests[0], printed).toMatch(/evaluate_gates/);
    expect(requests[0]).not.toMatch(/summarize_release/);
    expect(requests[1], printed).toMatch(/decision\W+PROMOTE/);
    expect(requests[2], printed).toMatch(/Gatewright: ROLLBACK. The work is not done/);
    // Codex shows no notice when it is headless, so there the agent is told to pass it on.
    expect(name === 'codex' ? requests[3] : printed, printed).toMatch(/it is for you to decide.*845 !== 846/s);
    expect(project.git('status', '--porcelain').split('\n')).toHaveLength(2);
  },
);
