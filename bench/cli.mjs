import { spawnSync } from 'node:child_process';
import { ensure, lines, MAIN, printRatio, race, settle, sourceFiles, workspace } from './workbench.mjs';

const LIST_AND_LSTAT = `const fs = require('node:fs');
(function walk(folder) {
  for (const entry of fs.readdirSync(folder, { withFileTypes: true })) {
    const path = folder + '/' + entry.name;
    if (!entry.isDirectory()) fs.lstatSync(path);
    else if (entry.name !== '.git') walk(path);
  }
})(process.argv[1]);`;

export const node = (args, options = {}) => spawnSync(process.execPath, args, { encoding: 'utf8', ...options });

function evaluationAmong(files) {
  const place = workspace({ ...files, 'gatewright.yaml': 'gates:\n  floors:\n    - use: core:evals/pass-rate\n' });
  place.write({ 'out/evals.jsonl': lines(40, (at) => ({ id: `i${at}`, passed: true })) });
  const evaluate = () =>
    ensure(node([MAIN, 'evaluate', '--evidence', 'out/evals.jsonl', ...place.flags]).status === 0, 'evaluation');
  return { place, evaluate };
}

export async function cold() {
  const { evaluate } = evaluationAmong(sourceFiles(1));
  printRatio(
    'CLI evaluation of one small file, against `node -e 0`',
    ...(await race(31, evaluate, () => node(['-e', '0']))),
    3.5,
  );
}

export async function large() {
  const { place, evaluate } = evaluationAmong(sourceFiles(100_000));
  await settle(place);
  printRatio(
    'Repeated CLI evaluation among 100,000 files, against a script that lists and lstats them',
    ...(await race(7, evaluate, () => node(['-e', LIST_AND_LSTAT, place.root]))),
    2.5,
  );
}

export async function hook() {
  const place = workspace({
    ...sourceFiles(2_000),
    'package.json': { name: 'many', scripts: { test: 'node --test' } },
    'test/one.test.js': "require('node:test')('loads', () => require('../src/one.js'));\n",
    'src/one.js': '',
  });
  ensure(node([MAIN, 'init', ...place.flags]).status === 0, 'init');
  place.commit();
  const input = JSON.stringify({ session_id: 'bench', cwd: place.root });
  const stop = () => {
    const { stdout } = node([MAIN, 'hook', '--client', 'claude', '--state', place.state], { input });
    ensure(stdout.trim() === '{}', stdout);
  };
  const bare = () => node(['-e', '0'], { input });
  async function measure(label, source) {
    place.write({ 'src/one.js': source });
    await settle(place);
    printRatio(label, ...(await race(31, stop, bare)), 3);
  }
  await measure('The hook among 2,000 files with no change, against `node -e 0`', '');
  await measure('The hook with a stored verdict', '// changed\n');
}
