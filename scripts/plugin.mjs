import { cpSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';

const PARTS = ['package.json', 'LICENSE', 'action.yml', 'gate-packs', 'schemas', 'profiles', 'conformance'];
const variable = (name) => `\${${name}}`;
const MAIN = `${variable('CLAUDE_PLUGIN_ROOT')}/dist/main.js`;

const hookWith = (flags) => [
  { hooks: [{ type: 'command', command: `node "${MAIN}" hook --client claude${flags}`, timeout: 600 }] },
];

/** Makes plugin/, for Claude Code. A plugin is copied on install and never built, so it has all of the build in it. */
export function buildPlugin(built) {
  const { name, version, description, license } = JSON.parse(readFileSync('package.json', 'utf8'));
  const files = {
    '.claude-plugin/plugin.json': { name, version, description, license },
    '.claude-plugin/marketplace.json': {
      name,
      owner: { name: 'Gatewright' },
      plugins: [{ name, description, source: './' }],
    },
    '.mcp.json': {
      mcpServers: {
        [name]: {
          command: 'node',
          args: [MAIN, 'serve', '--allow-commands'],
          env: { GATEWRIGHT_STATE: variable('GATEWRIGHT_STATE:-') },
        },
      },
    },
    'hooks/hooks.json': {
      hooks: { Stop: hookWith(''), UserPromptSubmit: hookWith(' --event prompt') },
    },
  };
  const write = (path, text, mode) => {
    mkdirSync(dirname(`plugin/${path}`), { recursive: true });
    writeFileSync(`plugin/${path}`, text, { mode });
  };
  rmSync('plugin', { recursive: true, force: true });
  for (const [path, value] of Object.entries(files)) write(path, `${JSON.stringify(value, null, 2)}\n`);
  write('bin/gatewright', '#!/bin/sh\nexec node "$(dirname "$0")/../dist/main.js" "$@"\n', 0o755);
  write('skills/gatewright/SKILL.md', readFileSync('scripts/skill.md'));
  for (const path of [...PARTS, ...built.map((file) => `dist/${file}`)])
    cpSync(path, `plugin/${path}`, { recursive: true });
}
