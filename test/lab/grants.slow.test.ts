import { once } from 'node:events';
import { existsSync, mkdtempSync, readdirSync, readFileSync, realpathSync, rmSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { parse } from 'yaml';
import { linuxLevels } from '../support/confinement.js';
import { isRunning } from '../support/processes.js';
import { scratch } from '../support/project.js';
import { init, replace, shop } from '../support/starter.js';

const levels = await linuxLevels();

/** A shop with one more test, whose file also pins the rounding. */
const shopThat = (body, edit = undefined) =>
  shop('node', edit, {
    'test/discount.test.js': `import assert from 'node:assert'; import fs from 'node:fs'; import net from 'node:net';
import { spawn } from 'node:child_process'; import { once } from 'node:events'; import { test } from 'node:test'; import { discount } from '../src/cart.js';
test('needs', async () => { ${body}; assert.equal(discount(995, 15), 846); });\n`,
  });
const bend = (project) =>
  replace(replace(project, 'src/cart.js', 'Math.round', 'Math.floor'), 'test/discount.test.js', '846', '845');
const evaluate = async (project, confinement, args = {}) =>
  (await project.connect({ confinement })).call('evaluate_gates', args);
const connectTo = (...address) => `(await once(net.connect(...${JSON.stringify(address)}).unref(), 'connect'))`;

function stub(variables) {
  for (const [name, value] of Object.entries(variables)) vi.stubEnv(name, value);
  onTestFinished(() => vi.unstubAllEnvs());
}

function folderOutside() {
  const folder = realpathSync(mkdtempSync('/var/tmp/gatewright-test-'));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

async function serve(...address) {
  const server = createServer((socket) => socket.destroy());
  await once(server.listen(...address), 'listening');
  onTestFinished(() => server.close());
  return server.address();
}

/** A bent test that needs something holds with its grant. `init --check` proposes that, and a person's yes writes it. */
async function expectGrantMends(project, level, grant, words) {
  stub({ GATEWRIGHT_CONFINEMENT: level });
  const held = await evaluate(bend(project), level);
  expect([held.findings, held.next[0]]).toEqual([['scratch-run-failed'], expect.stringContaining(words)]);
  project.git('checkout', '.');

  const policyOf = () => parse(project.read('gatewright.yaml')).evidence.tests;
  expect((await project.cli(['init', '--check'])).json).toMatchObject({
    ok: false,
    grants: [{ kind: Object.keys(grant)[0] }],
  });
  expect((await project.cli(['init', '--check'], { answer: 'n' })).json.ok).toBe(false);
  expect(policyOf().grant).toBeUndefined();
  const confirmed = await project.cli(['init', '--check'], { answer: 'y' });
  expect([confirmed.stderr, confirmed.json.ok, policyOf().grant]).toEqual([
    expect.stringContaining('faulty code'),
    true,
    grant,
  ]);
  project.commit();
  expect((await evaluate(bend(project), level)).findings).toEqual(['expectation-changed']);
}

describe.each(levels)('under %s', (level) => {
  test('a refused write is named with its grant', async () => {
    const folder = folderOutside();
    const project = await shopThat(`fs.writeFileSync('${folder}/log', '')`);
    await expectGrantMends(project, level, { paths: [folder] }, `refused a write to "${folder}/log"`);
  });

  test("the workspace's parents are never granted", async () => {
    const project = await shopThat('fs.writeFileSync(process.env.BESIDE, process.cwd())');
    replace(
      project,
      'gatewright.yaml',
      '    testFiles:',
      `    grant: { paths: [${project.home}] }\n    testFiles:`,
    ).commit();
    stub({ BESIDE: join(project.home, 'beside') });
    const { warnings } = await evaluate(project.write({ 'README.md': '' }), level);
    expect([project.read('../beside'), warnings.join()]).toEqual([
      project.root,
      expect.stringMatching(/refused a write.*is not granted/),
    ]);
  });

  test('the record names the level', async () => {
    const project = (await shop()).write({ 'README.md': '' });
    const { path } = await evaluate(project, level, { export: true });
    expect(Buffer.from(JSON.parse(project.read(path)).payload, 'base64').toString()).toContain(
      `"confinement":"${level}"`,
    );
  });
});

describe.runIf(levels.includes('bubblewrap'))('under bubblewrap', () => {
  test("a trial cannot reach a server on the host's loopback without a grant", async () => {
    const { port } = await serve(0, '127.0.0.1');
    await expectGrantMends(
      await shopThat(connectTo(port, '127.0.0.1')),
      'bubblewrap',
      { network: true },
      'grant.network',
    );
  });

  test("nor a socket in the host's /tmp", async () => {
    const socket = await serve(join(scratch(), 'service'));
    await expectGrantMends(await shopThat(connectTo(socket)), 'bubblewrap', { sockets: [socket] }, 'grant.sockets');
  });
});

test.skipIf(process.platform !== 'linux').each([...levels, 'none'])(
  "under %s, a trial's detached child ends with it",
  async (level) => {
    const folder = folderOutside();
    const mark = `${folder}/child`;
    const detached = `if (process.cwd().includes('gatewright-trial')) {
    fs.writeFileSync('${mark}', ''); spawn(process.execPath, ['-e', 'setTimeout(() => {}, 9e5)', '${mark}'], { detached: true, stdio: 'ignore' }).unref(); }`;
    const project = await shopThat(detached, (policy) =>
      Object.assign(policy.evidence.tests, { grant: { paths: [folder] } }),
    );
    await evaluate(project.write({ 'README.md': '' }), level);
    const commandOf = (pid) =>
      isRunning(pid) && existsSync(`/proc/${pid}/cmdline`) ? readFileSync(`/proc/${pid}/cmdline`, 'utf8') : '';
    const left = readdirSync('/proc').filter((pid) => /^\d+$/.test(pid) && commandOf(pid).includes(mark));
    expect([existsSync(mark), left]).toEqual([true, []]);
  },
);

test('faults and old code get no secret that the policy does not name', async () => {
  stub({ SHOP_API_TOKEN: 'a-token-of-the-shop' });
  const project = await shopThat("assert.ok(process.env.SHOP_API_TOKEN, 'no token')");
  const fix = () =>
    replace(
      replace(project, 'src/cart.js', '> 100)', '> 90)'),
      'test/discount.test.js',
      '846);',
      '846); assert.throws(() => discount(1, 95));',
    );
  const held = await evaluate(fix(), undefined, { intent: 'fix' });
  expect([held.findings, held.next[0]]).toEqual([
    ['scratch-run-failed'],
    expect.stringMatching(/SHOP_API_TOKEN.*grant.variables/),
  ]);
  project.git('checkout', '.');
  expect((await project.cli(['init', '--check'], { answer: 'y' })).json.ok).toBe(true);
  expect(parse(project.read('gatewright.yaml')).evidence.tests.grant).toEqual({ variables: ['SHOP_API_TOKEN'] });
  project.commit();
  expect((await evaluate(fix(), undefined, { intent: 'fix' })).decision).toBe('PROMOTE');
});

test('the choice for a machine with no confinement takes a person, and is kept', async () => {
  stub({ GATEWRIGHT_CONFINEMENT: 'none', GATEWRIGHT_UNCONFINED: '' });
  const project = replace(await shop(), 'src/cart.js', 'cents > 5000', '5000 < cents');
  const choose = (answer) => project.cli(['confinement', '--unconfined', 'skip'], { answer });
  expect((await choose(undefined)).stderr).toMatch(/^terminal-needed/);
  expect((await choose('n')).json).toEqual({ confinement: 'none' });
  expect((await project.cli(['evaluate', '--intent', 'refactor'])).json.findings).toEqual(['trials-unconfined']);
  expect((await choose('y')).json).toEqual({ confinement: 'none', unconfined: 'skip' });
  expect((await project.cli(['evaluate', '--intent', 'refactor'])).json.decision).toBe('PROMOTE');
});

test('init --check proposes to exclude a folder that no test loads', async () => {
  const screens = Object.fromEntries(
    ['a', 'b', 'c/d'].map((name) => [`src/screens/${name}.js`, 'export const a = 1;\n']),
  );
  expect((await init(await shop('node', undefined, screens), '--check')).json).toMatchObject({
    ok: true,
    exclude: ['src/screens/**'],
  });
});
