import { execFile } from 'node:child_process';
import { appendFileSync, cpSync, existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { describe, expect, test } from 'vitest';
import { isRunning } from '../support/processes.js';
import { dataPath, MAIN, noData, scratch } from '../support/project.js';

/** A folder with a temporary folder of its own, to show what a run leaves behind. */
function bench() {
  const home = scratch();
  const [temporary, gate] = [join(home, 'tmp'), join(home, 'gate')];
  mkdirSync(temporary);
  const start = (...args) => {
    const running = promisify(execFile)(process.execPath, [MAIN, ...args], {
      env: { ...process.env, TMPDIR: temporary },
    });
    const done = running
      .catch((error) => error)
      .then(({ code = 0, stdout, stderr }) => ({ code, stdout, stderr, left: readdirSync(temporary) }));
    return Object.assign(done, { child: running.child });
  };
  const script = (text) => writeFileSync(gate, `#!/bin/sh\n${text}\n`, { mode: 0o755 });
  function kit(seconds = 10) {
    const folder = join(home, 'kit');
    cpSync('conformance/v1', folder, { recursive: true });
    const manifest = JSON.parse(readFileSync(join(folder, 'manifest.json'), 'utf8'));
    manifest.limits.gate_timeout_seconds = seconds;
    writeFileSync(join(folder, 'manifest.json'), JSON.stringify(manifest));
    return { folder, manifest };
  }
  /** A gate that first starts a child which ignores TERM. */
  function withChild(rest) {
    const file = join(home, 'pids');
    script(`trap '' TERM\nsleep 60 &\necho $$ $! > '${file}.new'; mv '${file}.new' '${file}'\n${rest}`);
    return {
      started: () => expect.poll(() => existsSync(file), { timeout: 120_000 }).toBe(true),
      gone: () =>
        expect
          .poll(() => readFileSync(file, 'utf8').split(' ').map(Number).filter(isRunning), { timeout: 120_000 })
          .toEqual([]),
    };
  }
  return { home, gate, start, script, kit, withChild, run: (...more) => start('conformance', '--gate', gate, ...more) };
}

describe('the conformance runner', () => {
  async function expectPass(...flags) {
    const { gate, start, run } = bench();
    expect((await start('qa-gate', '--write-launcher', gate)).code).toBe(0);
    expect(await run(...flags)).toEqual({
      code: 0,
      stdout: 'CONFORMANCE_RESULT version=v1 fixtures=11 status=passed\n',
      stderr: '',
      left: [],
    });
  }
  test('our gate passes our kit', () => expectPass());
  test.skipIf(noData)('our gate passes the public kit', () => expectPass('--kit', dataPath('qa-gate-v1')));

  test('a launcher never replaces a file', async () => {
    const { gate, start, script } = bench();
    script('mine');
    expect((await start('qa-gate', '--write-launcher', gate)).code).toBe(64);
    expect(readFileSync(gate, 'utf8')).toContain('mine');
  });

  test.each([
    ['always accepts', 'exit 0', 1, 'exited 0, not 10', 10],
    ['hangs', 'wait', 2, 'timed out', 2],
    ['floods its output', 'yes private', 2, 'too much output', 10],
    ['floods its errors', 'yes private >&2', 2, 'too much output', 10],
  ])('a gate that %s fails, leaving no process or folder', async (_, text, code, reason, seconds) => {
    const { home, run, kit, withChild } = bench();
    const { gone } = withChild(text);
    const result = await run('--kit', kit(seconds).folder);
    expect(result).toEqual({ code, stdout: '', stderr: expect.stringContaining(reason), left: [] });
    expect(result.stderr).not.toMatch(new RegExp(`private|${home}`));
    await gone();
  });

  test.each([
    ['SIGHUP', 129],
    ['SIGINT', 130],
    ['SIGTERM', 143],
  ])('%s cleans up and exits %i', async (signal, code) => {
    const { run, withChild } = bench();
    const { started, gone } = withChild('wait');
    const running = run();
    await started();
    running.child.kill(signal);
    expect(await running).toMatchObject({ code, stdout: '', left: [] });
    await gone();
  });

  test('cleanup follows no link, and fails closed when the folder is swapped for one', async () => {
    const { home, run, script } = bench();
    script(`ln -s '${home}' link; exit 1`);
    expect(await run()).toMatchObject({ code: 1, left: [] });
    script(`mv "$PWD" '${home}/moved'; ln -s '${home}/moved' "$PWD"`);
    const swapped = await run();
    expect(swapped).toMatchObject({ code: 2, stderr: expect.stringContaining('cleanup-failed') });
    expect(swapped.stderr).not.toContain(home);
    expect(readdirSync(join(home, 'moved'))).toContain('home');
  });

  test('a missing gate, an altered fixture and bad usage are refused', async () => {
    const { run, start, script, kit } = bench();
    expect(await run()).toMatchObject({ code: 2, stderr: expect.stringContaining('gate-invalid') });
    script('exit 0');
    const { folder, manifest } = kit();
    appendFileSync(join(folder, manifest.fixtures[0].envelope), ' ');
    expect(await run('--kit', folder)).toMatchObject({ code: 2, stderr: expect.stringContaining('kit-invalid') });
    expect((await start('conformance')).code).toBe(64);
  });
});

test('an altered kit does not pass for version 1', async () => {
  const { gate, start, run, kit } = bench();
  await start('qa-gate', '--write-launcher', gate);
  expect((await run('--kit', kit(9).folder)).stdout).toBe(
    'CONFORMANCE_RESULT version=custom fixtures=11 status=passed\n',
  );
});
