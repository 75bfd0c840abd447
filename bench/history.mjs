// Replays a repository's history, commit by commit, under the policy that `init` writes at its start.
// node bench/history.mjs CLONE FROM..TO. The clone needs its dependencies, and is reset as it goes.
import { execFileSync, spawnSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { MAIN } from './workbench.mjs';

const [root, range] = process.argv.slice(2);
const home = mkdtempSync(join(tmpdir(), 'gatewright-history-'));
const policy = join(home, 'policy.yaml');
const git = (...args) => execFileSync('git', args, { cwd: root, encoding: 'utf8' }).trim();
const cli = (...args) => spawnSync(process.execPath, [MAIN, ...args, '--root', root, '--json'], { encoding: 'utf8' });

git('checkout', '-qf', range.split('..')[0]);
cli('init');
writeFileSync(policy, readFileSync(join(root, 'gatewright.yaml')));
rmSync(join(root, 'gatewright.yaml'));

const totals = {};
for (const commit of git('rev-list', '--first-parent', '--reverse', range).split('\n')) {
  git('checkout', '-qf', commit);
  const { stdout, stderr } = cli(
    'evaluate',
    '--policy',
    policy,
    '--state',
    join(home, 'state'),
    '--trusted-ref',
    `${commit}^`,
  );
  const {
    decision = stderr,
    findings = [],
    intent,
    next = [],
    trials = '',
    probes,
    needsHuman,
    warnings = [],
  } = JSON.parse(stdout || '{}');
  const outcome = [decision, ...findings].join(' ');
  for (const key of [
    outcome,
    ...(needsHuman ? ['asked a person'] : []),
    ...(trials.includes('base tests') ? ['both sides'] : []),
    ...(probes?.tried ? ['probed'] : []),
  ])
    totals[key] = (totals[key] ?? 0) + 1;
  console.log(
    `${git('log', '-1', '--format=%h %s')}\n  ${outcome} (${intent ?? 'no intent'}; ${trials}; ${probes?.tried ?? 0} probes)`,
  );
  for (const line of [...next, ...warnings].filter((text) => !/^(Stop and ask|The trusted commit)/.test(text)))
    console.log(`    ${line}`);
}
console.log(totals);
rmSync(home, { recursive: true });
