import { execFileSync } from 'node:child_process';
import { chmodSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { build } from 'esbuild';

const EXECUTABLES = ['dist/main.js', 'dist/qa-gate.js'];
// Bundled CommonJS packages call require, which an ES module lacks.
const BANNER =
  "import { createRequire as requireFrom } from 'node:module'; const require = requireFrom(import.meta.url);";

const { outputFiles, metafile } = await build({
  entryPoints: {
    main: 'src/main.ts',
    index: 'src/index.ts',
    'qa-gate': 'src/qa-gate.ts',
    worker: 'src/host/worker.ts',
    sandbox: 'src/host/sandbox.ts',
  },
  outdir: 'dist',
  bundle: true,
  splitting: true,
  format: 'esm',
  platform: 'node',
  target: 'node20.19',
  minify: true,
  alias: { '@modelcontextprotocol/server/_shims': './scripts/sdk-shims.mjs' },
  legalComments: 'none',
  external: ['pg-native'],
  banner: { js: `#!/usr/bin/env node\n${BANNER}` },
  metafile: true,
  write: false,
  logLevel: 'warning',
});

// Each file is replaced whole, so that a server running from this folder never reads half of one.
mkdirSync('dist', { recursive: true });
for (const { path, contents } of outputFiles.toSorted((a, b) => b.path.length - a.path.length)) {
  writeFileSync(`${path}.${process.pid}`, contents);
  renameSync(`${path}.${process.pid}`, path);
}
for (const path of EXECUTABLES) chmodSync(path, 0o755);

if (process.argv.includes('--types')) {
  for (const name of readdirSync('dist').filter((file) => !(`dist/${file}` in metafile.outputs)))
    rmSync(`dist/${name}`, { recursive: true });
  execFileSync(
    process.execPath,
    ['node_modules/typescript/bin/tsc', '--declaration', '--emitDeclarationOnly', '--outDir', 'dist/types'],
    { stdio: 'inherit' },
  );
  const bundled = new Set(
    Object.keys(metafile.inputs).flatMap((path) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? []),
  );
  const notices = new Map();
  for (const folder of [...bundled].sort()) {
    const { name, license } = JSON.parse(readFileSync(`${folder}/package.json`, 'utf8'));
    const texts = readdirSync(folder)
      .filter((file) => /^(licen[cs]e|notice)/i.test(file))
      .map((file) => readFileSync(`${folder}/${file}`, 'utf8'));
    const notice = texts.join('\n') || license;
    notices.set(notice, [...(notices.get(notice) ?? []), name]);
  }
  writeFileSync(
    'dist/THIRD-PARTY-NOTICES.txt',
    [...notices].map(([notice, names]) => `${names.join(', ')}\n\n${notice}`).join('\n\n----\n\n'),
  );
}
