import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { basename } from 'node:path';
import { build } from 'esbuild';
import { parse } from 'yaml';
import { noticesOf } from './notices.mjs';
import { buildPlugin } from './plugin.mjs';
import { rawImports } from './raw-imports.mjs';
import { compiledCommand, USES } from './rehearse.mjs';

const COMMON = {
  plugins: [rawImports],
  bundle: true,
  platform: 'node',
  target: 'node20.19',
  minify: true,
  alias: {
    '@modelcontextprotocol/server/_shims': './scripts/sdk-shims.mjs',
    // Its ES module declares a `require` of its own, which would hide the one that the script is given.
    'web-tree-sitter': './node_modules/web-tree-sitter/web-tree-sitter.cjs',
  },
  legalComments: 'none',
  external: ['pg-native'],
  outdir: 'dist',
  metafile: true,
  write: false,
  logLevel: 'warning',
};
// Bundled CommonJS packages call require, which an ES module lacks.
const BANNER =
  "import { createRequire as requireFrom } from 'node:module'; const require = requireFrom(import.meta.url);";

const builds = await Promise.all([
  // The command is one script, since V8 can keep the compiled code of a script but not of a module. Its parts still start
  // only when they are first imported.
  build({
    ...COMMON,
    entryPoints: { command: 'src/main.ts' },
    outExtension: { '.js': '.cjs' },
    format: 'cjs',
    supported: { 'dynamic-import': false },
    define: { 'import.meta.url': '__filename' },
    banner: { js: '(function (require, __filename, __dirname) {' },
    footer: { js: '})' },
  }),
  build({ ...COMMON, entryPoints: ['src/host/http-client.ts'], outExtension: { '.js': '.cjs' }, format: 'cjs' }),
  build({
    ...COMMON,
    entryPoints: {
      index: 'src/index.ts',
      'qa-gate': 'src/qa-gate.ts',
      worker: 'src/host/worker.ts',
      'stat-worker': 'src/host/stat-worker.ts',
      quickjs: 'src/host/quickjs.ts',
    },
    format: 'esm',
    splitting: true,
    banner: { js: `#!/usr/bin/env node\n${BANNER}` },
  }),
]);
const outputs = new Map(
  builds.flatMap(({ outputFiles }) => outputFiles.map(({ path, contents }) => [basename(path), contents])),
);
const stem = `command-${createHash('sha256').update(outputs.get('command.cjs')).digest('hex').slice(0, 16)}`;
const compiled = new Map(USES.map((use) => [`${stem}-${use}.bin`, use]));
// V8 checks only the length of the source that compiled code is for, so the script names its own.
outputs.set('command.cjs', Buffer.concat([Buffer.from(`// ${stem}\n`), outputs.get('command.cjs')]));
// The shipped packs are parsed here once, rather than at every start. A test holds them to their schema and their lock.
const packs = readdirSync('gate-packs', { recursive: true })
  .filter((path) => path.includes('.gatepack.'))
  .sort();
outputs.set('packs.json', JSON.stringify(packs.map((path) => parse(readFileSync(`gate-packs/${path}`, 'utf8')))));
const GRAMMARS = readdirSync('src/languages')
  .filter((name) => name.endsWith('.ts'))
  .flatMap((name) => readFileSync(`src/languages/${name}`, 'utf8').match(/(?<=grammar: ')[^']+/g) ?? []);
const parserFiles = ['web-tree-sitter/web-tree-sitter.wasm', ...GRAMMARS].map((path) => `node_modules/${path}`);
for (const path of parserFiles) outputs.set(basename(path), readFileSync(path));
outputs.set('main.js', readFileSync('scripts/launcher.mjs'));

// Each file is replaced whole, so that a server running from this folder never reads half of one.
function publish(name, contents) {
  writeFileSync(`dist/${name}.${process.pid}`, contents, {
    mode: ['main.js', 'qa-gate.js'].includes(name) ? 0o755 : 0o644,
  });
  renameSync(`dist/${name}.${process.pid}`, `dist/${name}`);
}
mkdirSync('dist', { recursive: true });
for (const [name, contents] of [...outputs].sort(([a], [b]) => b.length - a.length)) publish(name, contents);
for (const [name, use] of compiled) if (!existsSync(`dist/${name}`)) publish(name, compiledCommand(use));

if (process.argv.includes('--types')) {
  for (const name of readdirSync('dist').filter((file) => !outputs.has(file) && !compiled.has(file)))
    rmSync(`dist/${name}`, { recursive: true });
  execFileSync(
    process.execPath,
    ['node_modules/typescript/bin/tsc', '--declaration', '--emitDeclarationOnly', '--outDir', 'dist/types'],
    { stdio: 'inherit' },
  );
  const bundled = new Set(
    [...builds.flatMap(({ metafile }) => Object.keys(metafile.inputs)), ...parserFiles].flatMap(
      (path) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? [],
    ),
  );
  writeFileSync('dist/THIRD-PARTY-NOTICES.txt', noticesOf([...bundled].sort()));
}

buildPlugin(
  [...outputs.keys(), ...compiled.keys(), 'THIRD-PARTY-NOTICES.txt'].filter((name) => existsSync(`dist/${name}`)),
);
