import { mkdirSync, readdirSync, readFileSync, readlinkSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { runProcess } from '../../src/host/processes/process.js';
import { refusedPathsIn } from '../../src/lab/confinement/grants.js';
import { CONFINEMENTS, confined, passesSelfTest } from '../../src/lab/confinement/levels.js';
import { relocated } from '../../src/lab/trees/environment.js';
import { mirror } from '../../src/lab/trees/mirror.js';
import { parsePolicy } from '../../src/policy/policy.js';
import { scratch } from '../support/project.js';

describe.each(CONFINEMENTS)('$level', async (confinement) => {
  const works =
    confinement.isPossible && (await passesSelfTest({ ...confinement, program: `/usr/bin/${confinement.program}` }));

  test('passes each path as an argument of its own', () => {
    const odd = '/a "b") (c';
    const args = confinement.args({ writable: [odd], temporary: odd, needed: [], sockets: [], network: false });
    expect(args.filter((word) => word.includes(odd)).map((word) => word.replace(/^PATH0=/, ''))).toEqual(
      expect.toSatisfy((words) => words.length > 0 && words.every((word) => word === odd)),
    );
  });

  test
    .runIf(works)
    .each([
      'echo new > ../theirs',
      'echo new > link',
      'rm ../theirs',
      'mv ../theirs .',
      'ln ../theirs hard && echo new > hard',
      'mkdir ../more',
    ])('refuses: %s', async (line) => {
    const folder = scratch();
    const inside = join(folder, 'inside');
    mkdirSync(inside);
    writeFileSync(join(folder, 'theirs'), 'old');
    symlinkSync('../theirs', join(inside, 'link'));
    const bounds = { writable: [inside], temporary: inside, needed: [folder], sockets: [], network: false };
    const argv = confined(confinement, bounds, ['sh', '-c', `cat link > copy; ${line}`]);
    const { exitCode } = await runProcess({ argv, cwd: inside, env: process.env, timeoutMs: 600_000 });
    const texts = ['theirs', 'inside/copy'].map((path) => readFileSync(join(folder, path), 'utf8'));
    expect([exitCode === 0, readdirSync(folder).sort(), texts]).toEqual([false, ['inside', 'theirs'], ['old', 'old']]);
  });
});

test('a mechanism that confines nothing, or runs nothing, fails the self-test', async () => {
  for (const program of ['/usr/bin/env', '/usr/bin/true'])
    expect(await passesSelfTest({ program, args: () => [] })).toBe(false);
});

test.each([
  ["Error: EROFS: read-only file system, open '/none/a'", ['/none/a']],
  ["EROFS: read-only file system, copyfile 'b' -> '/none/a'", ['/root-of-tree/b', '/none/a']],
  ["OSError: [Errno 30] Read-only file system: '/none/a'", ['/none/a']],
  ['open /none/a: read-only file system', ['/none/a']],
  ['java.io.FileNotFoundException: /none/a (Read-only file system)', ['/none/a']],
  ["touch: cannot touch '../none/a': Read-only file system", ['/none/a']],
  ['Read-only file system @ rb_sysopen - /none/a', ['/none/a']],
  ["ENOENT: no such file, open '/none/a'", []],
])('%s names %j', (text, paths) => {
  expect(refusedPathsIn([text], CONFINEMENTS[0], '/root-of-tree')).toEqual(paths);
});

test.each([
  ['/app', '/t'],
  ['/usr/bin:/app/bin:/apple:/srv/app', '/usr/bin:/t/bin:/apple:/srv/app'],
  ['--require /app/a.js --import=/app/b.js', '--require /t/a.js --import=/t/b.js'],
  ['file:///app/a', 'file:///t/a'],
  ['sqlite:////app/db', 'sqlite:////t/db'],
  ['postgres://db/app'],
  ['postgres:///app'],
  ['postgres://app:secret@app/app'],
  ['http://localhost:3000/app?next=/app'],
  ['git@host:/app'],
  ['ghcr.io/app'],
])('with the checkout at /app, %s', (text, moved = text) => {
  expect(relocated(text, '/app', '/t')).toBe(moved);
});

test.each(['/', '~', '~/', '~/.', '/a/../b', 'relative'])('no policy grants %s', (path) => {
  expect(() => parsePolicy({ evidence: { tests: { grant: { paths: [path] } } } }, 'The policy')).toThrow(/grant/);
});

test("a copy of an install loses whatever a trial did to it, and its links lead to the trial's tree", async () => {
  const real = join(scratch(), 'node_modules');
  const copy = join(scratch(), 'node_modules');
  for (const path of ['a', '.cache']) mkdirSync(join(real, path), { recursive: true });
  for (const path of ['a/edited', 'a/same', 'a/swapped']) writeFileSync(join(real, path), 'old');
  symlinkSync('a/same', join(real, 'inner'));
  symlinkSync('../packages/own', join(real, 'own'));
  await mirror(real, copy, () => '/first');
  const { ino } = statSync(join(copy, 'a/same'));
  writeFileSync(join(copy, 'a/added'), '');
  writeFileSync(join(copy, 'a/edited'), 'newer');
  writeFileSync(join(real, 'a/swapped'), 'real news');
  await mirror(real, copy, () => '/second');
  expect(
    Object.fromEntries(readdirSync(join(copy, 'a')).map((name) => [name, readFileSync(join(copy, 'a', name), 'utf8')])),
  ).toEqual({
    edited: 'old',
    same: 'old',
    swapped: 'real news',
  });
  expect([readdirSync(copy).sort(), statSync(join(copy, 'a/same')).ino]).toEqual([['a', 'inner', 'own'], ino]);
  expect(['inner', 'own'].map((name) => readlinkSync(join(copy, name)))).toEqual(['a/same', '/second']);
});
