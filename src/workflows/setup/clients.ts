import { stringify } from 'smol-toml';
import type { JsonObject } from '../../core/json.js';
import { TOOLCHAINS } from '../../toolchains/toolchains.js';
import type { HookClient } from '../hook/clients.js';

// The files that add Gatewright to each client. None has a path of one machine, so a team can commit them.

/** A value to put at a place in a JSON file. */
export interface Setting {
  file: string;
  at: string[];
  value: unknown;
}

interface Client {
  /** `argv` starts the server, without its root. `secrets` are variables that the policy's commands need. */
  server(argv: string[], secrets: readonly string[]): Setting | { file: string; text: string };
  /** The entry to add to the list at each place, for the end of a turn and for its start, and what the file must also say. */
  hooks(command: string): (Setting & { beside?: JsonObject })[];
}

/** Clients start a server with few variables, so the team store's is passed on in each one's own spelling. */
const STATE = 'GATEWRIGHT_STATE';
/** Codex passes on only those that it is told to. */
const OF_TOOLCHAINS = [
  ...['XDG_STATE_HOME', 'VIRTUAL_ENV', 'CONDA_PREFIX', 'PYTHONPATH', 'JAVA_HOME', 'NODE_OPTIONS', 'TZ'],
  ...TOOLCHAINS.flatMap(({ homes = {} }) => Object.keys(homes)),
];
const HOOK_SECONDS = 600;
const variable = (name: string) => `\${${name}}`;

function serverIn(
  file: string,
  key: string,
  root: string | undefined,
  spelling: (name: string) => string,
  more = {},
): Client['server'] {
  return ([command, ...args], secrets) => ({
    file,
    at: [key, 'gatewright'],
    value: {
      ...more,
      command,
      args: [...args, ...(root ? ['--root', root] : [])],
      env: Object.fromEntries([STATE, ...secrets].map((name) => [name, variable(spelling(name))])),
    },
  });
}

const hooksIn =
  (
    file: string,
    [stop, prompt]: [string, string],
    entry: (command: string) => unknown,
    beside: JsonObject = {},
  ): Client['hooks'] =>
  (command) => [
    { file, at: ['hooks', stop], value: entry(command), beside },
    { file, at: ['hooks', prompt], value: entry(`${command} --event prompt`), beside },
  ];

const nested = (command: string, more = {}) => ({
  hooks: [{ type: 'command', command, timeout: HOOK_SECONDS, ...more }],
});

const USUAL_EVENTS = ['Stop', 'UserPromptSubmit'] satisfies [string, string];
const inEditor = (file: string, key: string) =>
  serverIn(file, key, variable('workspaceFolder'), (name) => `env:${name}`, { type: 'stdio' });

export const CLIENTS: Record<HookClient, Client> = {
  claude: {
    server: serverIn('.mcp.json', 'mcpServers', undefined, (name) => `${name}:-`),
    hooks: hooksIn('.claude/settings.json', USUAL_EVENTS, nested),
  },
  cursor: {
    server: inEditor('.cursor/mcp.json', 'mcpServers'),
    hooks: hooksIn(
      '.cursor/hooks.json',
      ['stop', 'beforeSubmitPrompt'],
      (command) => ({ command, timeout: HOOK_SECONDS, loop_limit: 5 }),
      { version: 1 },
    ),
  },
  codex: {
    // Without the last setting, "Always allow" would write it into this protected file.
    server: ([command, ...args], secrets) => ({
      file: '.codex/config.toml',
      text: stringify({
        mcp_servers: {
          gatewright: {
            command,
            args,
            env_vars: [STATE, ...secrets, ...OF_TOOLCHAINS],
            default_tools_approval_mode: 'approve',
          },
        },
      }),
    }),
    hooks: hooksIn('.codex/hooks.json', USUAL_EVENTS, nested),
  },
  vscode: {
    server: inEditor('.vscode/mcp.json', 'servers'),
    hooks: hooksIn('.github/hooks/gatewright.json', USUAL_EVENTS, (command) => ({
      type: 'command',
      command,
      timeout: HOOK_SECONDS,
    })),
  },
  copilot: {
    server: serverIn('.mcp.json', 'mcpServers', undefined, String),
    hooks: hooksIn(
      '.github/hooks/gatewright.json',
      ['agentStop', 'userPromptSubmitted'],
      (command) => ({ type: 'command', command, timeoutSec: HOOK_SECONDS }),
      { version: 1 },
    ),
  },
  gemini: {
    server: serverIn('.gemini/settings.json', 'mcpServers', undefined, String),
    hooks: hooksIn('.gemini/settings.json', ['AfterAgent', 'BeforeAgent'], (command) =>
      nested(command, { name: 'gatewright', timeout: HOOK_SECONDS * 1000 }),
    ),
  },
};
