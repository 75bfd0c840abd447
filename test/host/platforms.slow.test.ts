import { execFileSync } from 'node:child_process';
import { chmodSync, existsSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { filesIn, layFiles } from '../support/golden.js';
import { junit, PASSING, Project } from '../support/project.js';

// These run the built CLI on this machine while it claims to be another, so they show our side of each contract only.

const pretending = (platform) => [
  '--import',
  `data:text/javascript,Object.defineProperty(process,'platform',{value:'${platform}'})`,
];

test('on macOS the key and the store move from the logs to the data folder, and still open', async () => {
  const project = Project.create({ 'gatewright.yaml': PASSING }).write({ 'out/junit.xml': junit({ a: 'passed' }) });
  const logs = join(project.home, 'Library/Logs/gatewright');
  const data = join(project.home, 'Library/Application Support/gatewright');
  const { json } = await project.spawn(['evaluate', '--evidence', 'out/junit.xml', '--export'], {
    shared: ['--state', logs, '--json'],
  });
  const stored = filesIn(logs);
  for (const report of [json.report, json.path])
    expect(
      (await project.spawn(['verify', report], { node: pretending('darwin'), env: { HOME: project.home }, shared: [] }))
        .code,
    ).toBe(0);
  expect(Object.keys(filesIn(data))).toEqual(expect.arrayContaining(Object.keys(stored)));
  expect(existsSync(logs)).toBe(false);
});

test.skipIf(process.platform === 'win32')(
  'on Windows a .cmd file starts through the command interpreter, and a timeout ends the whole tree',
  async () => {
    const commands = { test: { argv: ['npm', 'test'], outputs: ['out/junit.xml'], timeoutSeconds: 1 } };
    const project = Project.create({
      'gatewright.yaml': { ...PASSING, commands, evidence: { tests: { run: ['test'] } } },
    });
    const bin = join(project.home, 'bin');
    const interpreter = `#!/bin/sh\ncase "$*" in *taskkill*) until [ -s '${project.home}/pid' ]; do sleep 0.1; done;; esac\necho "$*" >> '${project.home}/log'\ncase "$*" in *taskkill*) kill "$(cat '${project.home}/pid')";; *) echo $$ > '${project.home}/pid'; exec sleep 30;; esac\n`;
    layFiles(bin, { 'npm.cmd': '', 'cmd.exe': interpreter });
    chmodSync(join(bin, 'cmd.exe'), 0o755);
    symlinkSync(execFileSync('sh', ['-c', 'command -v git'], { encoding: 'utf8' }).trim(), join(bin, 'git.exe'));
    const env = { PATH: `${bin}:${process.env.PATH}:;${bin}`, PATHEXT: '.exe;.cmd', comspec: join(bin, 'cmd.exe') };
    const { json, stderr } = await project.spawn(['evaluate'], { node: pretending('win32'), env });
    expect(json?.next[0], stderr).toContain('timed out');
    expect(project.read('../log')).toMatch(/^\/d .*\/c .*npm(\.cmd)?.*test.*\n.*taskkill \/pid \d+ \/T \/F/);
  },
);
