import type { JsonObject } from '../../core/json.js';
import type { HookClient } from '../hook/clients.js';

// The files that add Gatewright to each client. None has a path of one machine, so a team can commit them.

/** A value to put at a place in a JSON file. */
export interface Setting {
  file: string;
  at: string[];
  value: unknown;
}

interface Client {
  /** `argv` starts the server, without its root. */
  server(argv: string[]): Setting | { file: string; text: string };
  /** The entry to add to the list at its place, and what the file must also say. */
  hook(command: string): Setting & { beside?: JsonObject };
}

/** Clients start a server with few variables, so the team store's is passed on in each one's own spelling. */
const STATE = 'GATEWRIGHT_STATE';
const HOOK_SECONDS = 600;
const variable = (name: string) => `\${${name}}`;

function serverIn(file: string, key: string, root: string | undefined, state: string, more = {}): Client['server'] {
  return ([command, ...args]) => ({
    file,
    at: [key, 'gatewright'],
    value: { ...more, command, args: [...args, ...(root ? ['--root', root] : [])], env: { [STATE]: state } },
  });
}

const nested = (command: string, more = {}) => ({
  hooks: [{ type: 'command', command, timeout: HOOK_SECONDS, ...more }],
});

export const CLIENTS: Record<HookClient, Client> = {
  claude: {
    server: serverIn('.mcp.json', 'mcpServers', variable('CLAUDE_PROJECT_DIR:-.'), variable(`${STATE}:-`)),
    hook: (command) => ({ file: '.claude/settings.json', at: ['hooks', 'Stop'], value: nested(command) }),
  },
  cursor: {
    server: serverIn('.cursor/mcp.json', 'mcpServers', variable('workspaceFolder'), variable(`env:${STATE}`), {
      type: 'stdio',
    }),
    hook: (command) => ({
      file: '.cursor/hooks.json',
      at: ['hooks', 'stop'],
      value: { command, timeout: HOOK_SECONDS, loop_limit: 5 },
      beside: { version: 1 },
    }),
  },
  codex: {
    server: ([command, ...args]) => ({
      file: '.codex/config.toml',
      text: `[mcp_servers.gatewright]\ncommand = "${command}"\nargs = ${JSON.stringify(args)}\nenv_vars = ["${STATE}", "XDG_STATE_HOME"]\n`,
    }),
    hook: (command) => ({ file: '.codex/hooks.json', at: ['hooks', 'Stop'], value: nested(command) }),
  },
  vscode: {
    server: serverIn('.vscode/mcp.json', 'servers', variable('workspaceFolder'), variable(`env:${STATE}`), {
      type: 'stdio',
    }),
    hook: (command) => ({
      file: '.github/hooks/gatewright.json',
      at: ['hooks', 'Stop'],
      value: { type: 'command', command, timeout: HOOK_SECONDS },
    }),
  },
  copilot: {
    server: serverIn('.mcp.json', 'mcpServers', undefined, variable(STATE)),
    hook: (command) => ({
      file: '.github/hooks/gatewright.json',
      at: ['hooks', 'agentStop'],
      value: { type: 'command', command, timeoutSec: HOOK_SECONDS },
      beside: { version: 1 },
    }),
  },
  gemini: {
    server: serverIn('.gemini/settings.json', 'mcpServers', undefined, variable(STATE)),
    hook: (command) => ({
      file: '.gemini/settings.json',
      at: ['hooks', 'AfterAgent'],
      value: nested(command, { name: 'gatewright', timeout: HOOK_SECONDS * 1000 }),
    }),
  },
};
