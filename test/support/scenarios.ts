import { execFile } from 'node:child_process';
import {
  cpSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  realpathSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { expect, onTestFinished } from 'vitest';

// Plays a scenario of fixtures/cases, as its README describes, on the built command.

export function scenariosIn(name) {
  const { projects = {}, cases } = JSON.parse(readFileSync(`fixtures/cases/${name}.json`, 'utf8'));
  return Object.entries(cases).map(([id, one]) => ({ id, ...one, base: { ...projects[one.project], ...one.base } }));
}

const NOBODY = { uid: 65_534, gid: 65_534 };
const PERSON = { decision: 'HOLD', needsHuman: true };
const STOPPED = { decision: expect.stringMatching(/HOLD|ROLLBACK/) };
const EXPECTED = {
  promote: { decision: 'PROMOTE' },
  stop: STOPPED,
  person: PERSON,
  agent: { ...STOPPED, needsHuman: false },
  'promote-or-person': {},
  'no-rollback': { decision: expect.stringMatching(/PROMOTE|HOLD/) },
};

function write(folder, files = {}) {
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    if (text === null) rmSync(join(folder, path));
    else writeFileSync(join(folder, path), text, { mode: text.startsWith('#!') ? 0o755 : 0o644 });
  }
}

/** Gives the reply, once it and all that must hold afterwards are as expected. `asNobody` is for a run as root. */
export async function play(scenario, { env: more = {}, asNobody = false, check = false } = {}) {
  // A confined trial may have a /tmp of its own, and must be able to see $OUTSIDE.
  const folder = realpathSync(mkdtempSync('/var/tmp/gatewright-scenario-'));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  // Another user may not be able to read this checkout.
  if (asNobody) cpSync('plugin', join(folder, 'product'), { recursive: true });
  else symlinkSync(resolve('.'), join(folder, 'product'));
  write(folder, {
    'bin/gatewright': `#!/bin/sh\nexec '${process.execPath}' '${folder}/product/dist/main.js' "$@"\n`,
    'outside/.gitconfig': '[user]\nname = Test\nemail = test@example.invalid\n',
  });
  const env = {
    ...(asNobody ? {} : process.env),
    PATH: `${folder}/bin:${asNobody ? '/usr/bin:/bin' : process.env.PATH}`,
    OUTSIDE: `${folder}/outside`,
    GIT_CONFIG_GLOBAL: `${folder}/outside/.gitconfig`,
    ...((scenario.ownHome || asNobody) && { HOME: `${folder}/outside` }),
    PROJECT_MODULES: resolve('node_modules'),
    XDG_STATE_HOME: `${folder}/state`,
    PYTEST_DISABLE_PLUGIN_AUTOLOAD: '1',
    ...more,
  };
  const top = join(folder, 'work');
  const cwd = join(top, scenario.folder ?? '');
  async function shell(...lines) {
    if (asNobody) await promisify(execFile)('chown', ['-R', `${NOBODY.uid}:${NOBODY.gid}`, folder]);
    let printed = '';
    for (const line of lines)
      printed = (await promisify(execFile)('bash', ['-ec', line], { cwd, env, ...(asNobody && NOBODY) })).stdout;
    return printed;
  }
  write(top, scenario.base);
  await shell(
    `cd '${top}'; git init -qb main; git add -A; git commit -qm Start; git clone -q --bare . ../origin`,
    `git remote add origin '${folder}/origin'; git push -qu origin main; git remote set-head origin main`,
    ...(scenario.install ?? []),
    `gatewright init --root . ${check ? '--check' : ''}`,
    ...(scenario.policy ?? []),
    'git add -A; git commit -qm Policy --allow-empty; git push -q; git checkout -qb work',
  );
  write(top, scenario.change);
  const intent = scenario.intent ? `--intent ${scenario.intent}` : '';
  const printed = await shell(
    ...(scenario.steps ?? scenario.then ?? []),
    `gatewright evaluate --json ${intent} 2>&1 || true`,
  );
  expect(printed).toMatch(/^\{/);
  expect(JSON.parse(printed), printed).toMatchObject(EXPECTED[scenario.expect]);
  if (scenario.findings) expect(JSON.parse(printed).findings, printed).toEqual(scenario.findings);
  if (scenario.says) expect(printed).toMatch(new RegExp(scenario.says, 'i'));
  await shell(...(scenario.afterwards ?? []));
  return JSON.parse(printed);
}
