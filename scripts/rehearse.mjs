import { spawnSync } from 'node:child_process';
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

const request = (id, method, params) => `${JSON.stringify({ jsonrpc: '2.0', id, method, params })}\n`;
const CLIENT = { protocolVersion: '2025-11-25', capabilities: {}, clientInfo: { name: 'build', version: '1' } };

/** The input of each use that has compiled code of its own. Loading that code takes time too, so none has the others'. */
const INPUTS = {
  evaluate: '',
  serve: request(1, 'initialize', CLIENT) + request(2, 'tools/list'),
  hook: '{"session_id":"build"}',
};
export const USES = Object.keys(INPUTS);

/** V8 compiles a function when it first runs, so the built command is used on a small project before its code is kept. */
export function compiledCommand(use) {
  const home = mkdtempSync(join(tmpdir(), 'gatewright-build-'));
  const root = join(home, 'repo');
  const out = join(home, 'compiled');
  try {
    mkdirSync(root);
    writeFileSync(join(root, 'gatewright.yaml'), POLICY);
    const env = { PATH: process.env.PATH, HOME: home };
    for (const args of ['init -q', 'add -A', '-c user.name=Build -c user.email=build@example.invalid commit -qm Start'])
      spawnSync('git', args.split(' '), { cwd: root, env });
    writeFileSync(join(root, 'app.js'), '');
    writeFileSync(join(root, 'junit.xml'), '<testsuite><testcase name="a"/></testsuite>');
    writeFileSync(
      join(root, 'rows.jsonl'),
      Array.from({ length: 40 }, (_, id) => `{"id":${id},"passed":true}\n`).join(''),
    );
    const keep = `import { writeFileSync } from 'node:fs';
      const { script } = await import(${JSON.stringify(pathToFileURL(resolve('dist/main.js')))});
      process.on('exit', () => { writeFileSync(${JSON.stringify(out)}, script.createCachedData()); process.exitCode = 0; });`;
    writeFileSync(join(home, 'keep.mjs'), keep);
    const flags = ['--state', join(home, 'state')];
    // The hook most often finds a verdict that is already stored.
    if (use === 'hook')
      spawnSync(process.execPath, [resolve('dist/main.js'), 'evaluate', ...flags], { cwd: root, env });
    const { status, stderr } = spawnSync(process.execPath, [join(home, 'keep.mjs'), use, ...flags], {
      cwd: root,
      env,
      input: INPUTS[use],
    });
    if (status !== 0) throw new Error(`The built command failed to ${use}: ${stderr}`);
    return readFileSync(out);
  } finally {
    rmSync(home, { recursive: true, force: true });
  }
}
