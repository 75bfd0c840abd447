#!/usr/bin/env node
// Becomes dist/main.js. Starts the command from the code that V8 compiled at build time, which V8 itself passes over
// under another version of Node.
const { existsSync, readFileSync } = process.getBuiltinModule('node:fs');
const { createRequire } = process.getBuiltinModule('node:module');
const { Script } = process.getBuiltinModule('node:vm');

const filename = `${import.meta.dirname}/command.cjs`;
const source = readFileSync(filename, 'utf8');
const use = ['serve', 'hook'].includes(process.argv[2]) ? process.argv[2] : 'evaluate';
const compiled = `${import.meta.dirname}/${source.slice('// '.length, source.indexOf('\n'))}-${use}.bin`;
export const script = new Script(source, {
  filename,
  cachedData: existsSync(compiled) ? readFileSync(compiled) : undefined,
});
script.runInThisContext()(createRequire(filename), filename, import.meta.dirname);
