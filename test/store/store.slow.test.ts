import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readdirSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { build } from 'esbuild';
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { parse } from 'yaml';
import * as z from 'zod';
import { fileBackend } from '../../src/store/file-store.js';
import { openStore } from '../../src/store/open-store.js';
import { Store, slotSpace } from '../../src/store/store.js';
import { noPostgres, PASSWORD, startCluster } from '../support/postgres.js';
import { evalRows, junit, Project, scratch, soon } from '../support/project.js';

let cluster = null;
beforeAll(async () => {
  if (!noPostgres) cluster = await startCluster();
});
afterAll(() => cluster?.remove());

const upTo = (count) => Array.from({ length: count }, (_, at) => at + 1);
const ascending = (numbers) => numbers.toSorted((a, b) => a - b);
const PASS_RATE = ['evaluate', '--pack', 'core:evals/pass-rate', '--evidence'];

async function open(state, workspace = 'shop') {
  const store = await openStore(state, workspace);
  onTestFinished(() => store.backend.close());
  return store;
}

/** Points a project at a store. With a database the key would be in the user's own folder, so it is named too. */
const flagsOf = (project, state) => ({
  shared: ['--root', project.root, '--state', state, '--key', join(project.home, 'key.pem'), '--json'],
});

async function entriesOf({ backend }) {
  const entries = {};
  for (const space of await backend.spaces())
    for (const key of await backend.keys(space)) entries[`${space}/${key}`] = await backend.get(space, key);
  return entries;
}

for (const [name, skip, fresh] of [
  ['file', false, async () => scratch()],
  ['PostgreSQL', noPostgres, () => cluster.database()],
]) {
  describe.skipIf(skip)(`the ${name} store`, () => {
    test('keeps the first of racing writes, whole, and keeps workspaces apart', async () => {
      const state = await fresh();
      const stores = await Promise.all(upTo(4).map(() => open(state)));
      const texts = upTo(4).map((at) => JSON.stringify(`${at} é 𝄞 \0 '; --`.repeat(20_000)));
      const existing = await Promise.all(stores.map(({ backend }, at) => backend.put('notes', 'a', texts[at])));
      expect(new Set(existing).size).toBe(1);
      expect(texts).toContain(await stores[0].backend.get('notes', 'a'));
      expect(await stores[1].backend.put('notes', 'a', '"later"')).toBe(existing[0]);
      const other = await open(state, 'another');
      expect(await other.backend.get('notes', 'a')).toBeUndefined();
      expect(await entriesOf(other)).toEqual({});
    });

    test('lists keys by literal prefix in code unit order', async () => {
      const { backend } = await open(await fresh());
      for (const key of ['b', 'a_1', 'ab1', 'Z']) await backend.put('notes', key, '1');
      await backend.put('more.notes', 'c', '1');
      expect(await backend.keys('notes')).toEqual(['Z', 'a_1', 'ab1', 'b']);
      expect(await backend.keys('notes', { prefix: 'a_' })).toEqual(['a_1']);
      expect(await backend.keys('notes', { prefix: '%' })).toEqual([]);
      expect(await backend.keys('notes', { most: 2 })).toHaveLength(2);
      expect(await backend.keys('absent')).toEqual([]);
      expect(await backend.spaces()).toEqual(['more.notes', 'notes']);
    });

    test('numbers racing holders once each, without gaps, and admits exactly up to a limit', async () => {
      const state = await fresh();
      const stores = await Promise.all(upTo(3).map(() => open(state)));
      const numbers = await Promise.all(
        stores.map((store) => Promise.all(upTo(7).map((at) => store.reserve('tries', `holder ${at}`)))),
      );
      expect(ascending(numbers[0])).toEqual(upTo(7));
      expect(numbers).toEqual([numbers[0], numbers[0], numbers[0]]);
      expect(await stores[0].count('tries')).toBe(7);
      const admit = (earlier) => expect(earlier.length).toBeLessThan(5);
      const tries = await Promise.allSettled(upTo(12).map((at) => stores[at % 3].reserve('budget', `${at}`, admit)));
      expect(ascending(tries.flatMap(({ value }) => value ?? []))).toEqual(upTo(5));
    });

    test('sets an entry aside whole, and keeps a count whose entries are gone', async () => {
      const store = await open(await fresh());
      for (const holder of ['a', 'b']) await store.reserve('tries', holder);
      const space = slotSpace('tries');
      const text = await store.backend.get(space, '2');
      await store.backend.remove(space, '1');
      await store.backend.setAside(space, '2');
      expect(Object.entries(await entriesOf(store)).filter(([name]) => name.includes(space))).toEqual([
        [expect.stringMatching(/^aside/), text],
      ]);
      expect(await store.reserve('tries', 'c')).toBe(3);
    });

    test('refuses a damaged entry by code', async () => {
      const store = await open(await fresh());
      await store.backend.put('notes', 'a', '{"cut');
      await expect(store.get('notes', 'a', z.unknown())).rejects.toMatchObject({ code: 'store-corrupt' });
    });

    test('gives eight processes eight attempts, and loses none of their reports', async () => {
      const project = Project.create();
      const flags = flagsOf(project, await fresh());
      for (const at of upTo(8))
        project.write({ [`out/${at}.jsonl`]: evalRows(40 + at, 40 + at, (item) => ({ id: `${at}-${item}` })) });
      const runs = await Promise.all(upTo(8).map((at) => project.spawn([...PASS_RATE, `out/${at}.jsonl`], flags)));
      expect(runs.map(({ code, stderr }) => [code, stderr])).toEqual(upTo(8).map(() => [0, '']));
      expect(ascending(runs.map(({ json }) => json.gates.find(({ attempt }) => attempt).attempt))).toEqual(upTo(8));
      for (const { json } of runs) expect((await project.cli(['verify', json.report], flags)).json.ok).toBe(true);
    });

    test('lets eight processes in two clones spend one probe budget exactly', async () => {
      const origin = Project.create({}, 'fixtures/support-routing');
      const policy = parse(origin.read('gatewright.yaml'));
      // The window is so long that no run falls on its edge.
      policy.sensitivity.probeControl = { maxReportsPerWindow: 3, windowSeconds: 4_000_000_000 };
      origin.write({ 'gatewright.yaml': policy }).commit();
      const [state, clones] = [await fresh(), [origin.clone(), origin.clone()]];
      const documents = ['ruleset', 'binding', 'result', 'input'].flatMap((name) => [`--${name}`, `${name}.json`]);
      const replay = (clone) =>
        clone.spawn(['replay', '--plan', 'plans/threshold.json', ...documents], flagsOf(clone, state));
      const runs = await Promise.all(upTo(8).map((at) => replay(clones[at % 2])));
      expect(ascending(runs.map(({ code }) => code)), runs[0].stdout + runs[0].stderr).toEqual([
        0, 0, 0, 2, 2, 2, 2, 2,
      ]);
      for (const { code, stdout } of runs) expect(stdout.includes('probe budget exhausted')).toBe(code !== 0);
    });

    test('receives a whole file store from copy-store, and a second copy changes nothing', async () => {
      const project = Project.create({ 'gatewright.yaml': { workspaceId: 'shop' } });
      project.write({
        'out/1.jsonl': evalRows(20, 20),
        'out/2.jsonl': evalRows(30, 30),
        'out/3.jsonl': evalRows(40, 40),
      });
      const [local, team] = [flagsOf(project, project.state), await fresh()];
      await project.cli(['bind', '--pack', 'core:evals/pass-rate'], local);
      const { report } = (await project.cli([...PASS_RATE, 'out/1.jsonl'], local)).json;
      await project.cli([...PASS_RATE, 'out/2.jsonl'], local);
      for (const _ of upTo(2)) {
        const copy = await project.cli(['copy-store', '--to', team], local);
        expect(copy).toMatchObject({ code: 0, json: { ok: true, kept: 0 } });
        expect(copy.stdout).not.toContain(PASSWORD);
        expect(await entriesOf(await open(team))).toEqual(await entriesOf(await open(project.state)));
      }
      expect((await project.cli(['verify', report], flagsOf(project, team))).json.ok).toBe(true);
      const third = await project.cli([...PASS_RATE, 'out/3.jsonl'], flagsOf(project, team));
      expect(third.json.gates).toContainEqual(expect.objectContaining({ attempt: 3 }));
    });

    test('adds copied attempts to those that it already has', async () => {
      const [laptop, team] = [await open(scratch()), await open(await fresh())];
      for (const holder of ['a', 'b']) await team.reserve('tries', holder);
      for (const holder of ['c', 'b']) await laptop.reserve('tries', holder);
      await laptop.copyTo(team);
      expect(await team.holders('tries')).toEqual(['a', 'b', 'c']);
    });
  });
}

test('a writer killed at any moment leaves whole entries, and all that it had confirmed', async () => {
  const [folder, writer] = [scratch(), join(scratch(), 'writer.mjs')];
  const contents = `
    import { fileBackend } from './file-store.js';
    import { Store } from './store.js';
    const store = new Store(fileBackend(process.argv[2]));
    for (let at = 0; ; at++) {
      const key = process.pid + '-' + at;
      await store.backend.put('notes', key, key.padEnd(1_000_000, '.'));
      await store.reserve('writes', key);
      await new Promise((sent) => process.stdout.write(key + '\\n', sent));
    }`;
  await build({
    stdin: { contents, resolveDir: resolve('src/store') },
    bundle: true,
    format: 'esm',
    platform: 'node',
    outfile: writer,
  });
  let confirmed = '';
  for (const delay of [0, 2, 5, 9, 14, 20]) {
    const child = spawn(process.execPath, [writer, folder]);
    child.stdout.on('data', (chunk) => (confirmed += chunk));
    await once(child.stdout, 'data');
    setTimeout(() => child.kill('SIGKILL'), delay);
    await once(child, 'close');
  }
  const store = new Store(fileBackend(folder));
  const [keys, holders] = [await store.backend.keys('notes'), await store.holders('writes')];
  for (const list of [keys, holders]) expect(list).toEqual(expect.arrayContaining(confirmed.trim().split('\n')));
  for (const key of keys) expect((await store.backend.get('notes', key)) === key.padEnd(1_000_000, '.')).toBe(true);
  for (const [at, holder] of [...holders, 'next'].entries()) expect(await store.reserve('writes', holder)).toBe(at + 1);
});

test('a state folder that cannot be written gives a coded refusal', async () => {
  const project = Project.create().write({ 'out/1.jsonl': evalRows(40, 40) });
  writeFileSync(project.state, 'a file');
  const run = await project.cli([...PASS_RATE, 'out/1.jsonl'], flagsOf(project, project.state));
  expect(run).toMatchObject({ code: 2, stdout: '', stderr: expect.stringMatching(/^store-unavailable: /) });
});

test.each([
  ['a folder in the workspace', 'copy', 'state-inside-root'],
  ['a URL of another kind', `mysql://team:${PASSWORD}@127.0.0.1/store`, 'state-invalid'],
])('copy-store refuses %s', async (_, destination, code) => {
  const project = Project.create().write({ 'out/1.jsonl': evalRows(40, 40) });
  await project.cli([...PASS_RATE, 'out/1.jsonl']);
  const before = readdirSync(project.root);
  const run = await project.spawn(['copy-store', '--to', destination]);
  expect(run).toMatchObject({ code: 2, stderr: expect.stringMatching(`^${code}: --to `) });
  expect(run.stderr).not.toContain(PASSWORD);
  expect(readdirSync(project.root)).toEqual(before);
});

describe.skipIf(noPostgres)('a team database', () => {
  const running = (script) => ({
    'run.cjs': `const fs = require('node:fs'); fs.mkdirSync('out', { recursive: true });
      const finish = () => fs.writeFileSync('out/junit.xml', ${JSON.stringify(junit({ adds: 'passed' }))}); ${script}`,
    'gatewright.yaml': {
      protect: ['gold.txt'],
      gates: { floors: [{ use: 'core:tests/passing' }] },
      commands: { test: { argv: [process.execPath, 'run.cjs'], outputs: ['out/junit.xml'] } },
      evidence: { tests: { run: ['test'] } },
    },
  });

  test('that goes away during a call gives a coded refusal, and the same server recovers', async () => {
    const project = Project.create(
      running(`fs.writeFileSync('out/started', '');
        const waiting = setInterval(() => fs.existsSync('out/go') && (clearInterval(waiting), finish()), 20);`),
    );
    project.state = await cluster.database();
    const agent = await project.serve({ flags: ['--allow-commands', '--key', join(project.home, 'key.pem')] });
    const call = agent.refusal('evaluate_gates');
    await vi.waitUntil(() => existsSync(join(project.root, 'out/started')), { timeout: 120_000 });
    await cluster.stop();
    try {
      project.write({ 'out/go': '' });
      for (const text of [await call, await agent.refusal('evaluate_gates')]) {
        expect(text).toMatch(/^store-unavailable: /);
        expect(text).not.toMatch(/PROMOTE|throwaway|127\.0\.0\.1/);
      }
    } finally {
      await cluster.start();
    }
    expect((await agent.call('evaluate_gates')).decision).toBe('PROMOTE');
  });

  test('has its connection string in no result, log, record or child command', async () => {
    const project = Project.create(running("fs.writeFileSync('out/env', JSON.stringify(process.env)); finish();"));
    const url = await cluster.database();
    project.write({ 'gold.txt': 'a change that needs approval' });
    const given = {
      env: { GATEWRIGHT_STATE: url, DATABASE_URL: url, UNRELATED: 'inherited', GATEWRIGHT_DEBUG: '1' },
      shared: ['--key', join(project.home, 'key.pem'), '--json'],
    };
    const runs = [
      await project.spawn(['evaluate'], given),
      await project.cli(['evaluate'], flagsOf(project, url)),
      await project.cli(['evaluate', `--stat=${url}`], flagsOf(project, url)),
    ];
    expect(runs).toMatchObject([{ json: { needsHuman: true } }, { json: { needsHuman: true } }, { code: 2 }]);
    await project.spawn(['evaluate'], given);
    expect(JSON.parse(project.read('out/env')).UNRELATED).toBe('inherited');
    const stored = await cluster.query(url, 'SELECT body FROM gatewright_entries');
    expect(JSON.stringify([runs, project.read('out/env'), stored])).not.toMatch(/throwaway-password|PRIVATE KEY/);
  });

  test.each([
    ['a wrong password', (url) => url.replace(PASSWORD, 'mistyped'), /user and password/],
    ['a database that does not exist', (url) => `${url}_absent`, /Create it/],
  ])('says what to do about %s', async (_, spoil, remedy) => {
    const store = await open(spoil(await cluster.database()));
    const error = await store.count('tries').catch((thrown) => thrown);
    expect(error).toMatchObject({ code: 'store-unavailable', message: expect.stringMatching(remedy) });
    expect(error.message).not.toMatch(/mistyped|throwaway|store_/);
  });

  test('names the cause of a lasting TLS failure, and prints no warning of the driver', async () => {
    const project = Project.create();
    const url = await cluster.database();
    const stderrWith = async (query) => (await project.spawn(['evaluate'], flagsOf(project, `${url}?${query}`))).stderr;
    expect(await stderrWith('sslmode=require')).toMatch(/^store-unavailable: [^\n]*does not offer TLS[^\n]*\n$/);
    const certificate = await cluster.startTls();
    await soon(async () =>
      expect(await stderrWith('sslmode=require')).toMatch(/^store-unavailable: .*not trusted here.*sslrootcert/),
    );
    expect(await stderrWith('sslmode=require&sslrootcert=/absent.pem')).toContain('certificate file');
    expect(await stderrWith(`sslmode=require&sslrootcert=${certificate}`)).toContain('another host name');
    expect(await stderrWith('sslmode=no-verify')).toBe('');
    vi.stubEnv('PGSSLROOTCERT', certificate);
    onTestFinished(() => vi.unstubAllEnvs());
    expect(await stderrWith('sslmode=require')).toContain('another host name');
  });

  test('is one store for two roles with schemas of their own, wherever the first one made it', async () => {
    const url = await cluster.database();
    const [first, second] = ['first', 'second'].map((role) => url.replace('team:', `${role}:`));
    for (const role of ['first', 'second'])
      await cluster.query(url, `CREATE ROLE ${role} LOGIN PASSWORD '${PASSWORD}'; CREATE SCHEMA AUTHORIZATION ${role}`);
    await (await open(first)).backend.put('notes', 'a', '1');
    const read = async (state) => (await open(state)).backend.get('notes', 'a');
    await expect(read(second)).rejects.toThrow('denied access');
    await cluster.query(
      url,
      'GRANT USAGE ON SCHEMA first TO second; GRANT SELECT ON ALL TABLES IN SCHEMA first TO second',
    );
    expect([await read(first), await read(second)]).toEqual(['1', '1']);
    expect(await read(`${second}?options=-csearch_path%3Dsecond`)).toBeUndefined();
    await expect(read(url)).rejects.toThrow('a store in each of the schemas');
  });

  test('says why a missing password, a read-only database or its encoding stands in the way', async () => {
    const url = await cluster.database();
    const write = async (state) => (await open(state)).backend.put('notes', 'a', '"𝄞"');
    await expect(write(url.replace(`:${PASSWORD}`, ''))).rejects.toThrow('password');
    await cluster.query(url, "CREATE DATABASE latin ENCODING 'LATIN1' TEMPLATE template0");
    await expect(write(url.replace(/\w+$/, 'latin'))).rejects.toThrow('ENCODING UTF8');
    await cluster.query(url, `ALTER DATABASE ${url.split('/').at(-1)} SET default_transaction_read_only = on`);
    await expect(write(url)).rejects.toThrow('is read-only');
  });

  test('starts for several at once under repeatable read, and gives the server a time-out', async () => {
    const url = await cluster.database();
    await cluster.query(
      url,
      `ALTER DATABASE ${url.split('/').at(-1)} SET default_transaction_isolation = 'repeatable read'`,
    );
    const stores = await Promise.all(upTo(4).map(() => open(url)));
    expect(ascending(await Promise.all(stores.map((store, at) => store.reserve('tries', `holder ${at}`))))).toEqual(
      upTo(4),
    );
    await cluster.query(
      url,
      "CREATE FUNCTION note() RETURNS trigger AS $$ BEGIN NEW.body := current_setting('statement_timeout'); RETURN NEW; END $$ LANGUAGE plpgsql; CREATE TRIGGER note BEFORE INSERT ON gatewright_entries FOR EACH ROW EXECUTE FUNCTION note()",
    );
    await stores[0].backend.put('notes', 'a', '');
    expect(await stores[0].backend.get('notes', 'a')).toBe('14s');
  });

  test('is migrated once, and refused when a newer release has migrated it', async () => {
    const url = await cluster.database();
    await Promise.all(upTo(4).map(async () => (await open(url)).count('tries')));
    expect(await cluster.query(url, 'SELECT version FROM gatewright_migrations')).toEqual([{ version: 1 }]);
    await cluster.query(url, 'INSERT INTO gatewright_migrations (version) VALUES (99)');
    await expect((await open(url)).count('tries')).rejects.toMatchObject({ code: 'format-unsupported' });
  });
});
