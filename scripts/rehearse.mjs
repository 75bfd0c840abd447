import { execFileSync, spawnSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';

const POLICY = `gates:
  floors: [{ use: core:tests/passing }, { use: core:evals/pass-rate }]
protect: [gold]
evidence:
  tests: { files: [junit.xml] }
  evals: { files: [rows.jsonl] }
`;

/** V8 compiles a function when it first runs, so the built command evaluates a small project before its code is kept. */
export function compiledCommand() {
  const home = mkdtempSync(join(tmpdir(), 'gatewright-build-'));
  const root = join(home, 'repo');
  const out = join(home, 'compiled');
  try {
    mkdirSync(root);
    writeFileSync(join(root, 'gatewright.yaml'), POLICY);
    const env = { PATH: process.env.PATH, HOME: home };
    for (const args of ['init -q', 'add -A', '-c user.name=Build -c user.email=build@example.invalid commit -qm Start'])
      spawnSync('git', args.split(' '), { cwd: root, env });
    writeFileSync(join(root, 'junit.xml'), '<testsuite><testcase name="a"/></testsuite>');
    writeFileSync(
      join(root, 'rows.jsonl'),
      Array.from({ length: 40 }, (_, id) => `{"id":${id},"passed":true}\n`).join(''),
    );
    const keep = `import { writeFileSync } from 'node:fs';
      const { script } = await import(${JSON.stringify(pathToFileURL(resolve('dist/main.js')))});
      process.on('exit', () => { writeFileSync(${JSON.stringify(out)}, script.createCachedData()); process.exitCode = 0; });`;
    writeFileSync(join(home, 'keep.mjs'), keep);
    execFileSync(process.execPath, [join(home, 'keep.mjs'), 'evaluate', '--state', join(home, 'state')], {
      cwd: root,
      env,
      stdio: ['ignore', 'ignore', 'inherit'],
    });
    return readFileSync(out);
  } finally {
    rmSync(home, { recursive: true, force: true });
  }
}
