import { parseDocument } from 'yaml';
import { isAmongTests, isCode } from '../../change/code-files.js';
import { dig } from '../../core/json.js';
import { programOnPath } from '../../host/installation.js';
import { POLICY_FILE, TESTS_PROVIDER } from '../../policy/policy.js';
import { manifestIn } from '../../toolchains/npm.js';
import type { HookClient } from '../hook/clients.js';
import { HOOK_CLIENTS } from '../hook/clients.js';
import { CLIENTS } from './clients.js';
import type { Edits, OpenProject } from './edits.js';

export interface AgentOptions {
  client?: HookClient | undefined;
  hook?: HookClient | undefined;
}

/** A project that depends on Gatewright runs its own copy. */
function programIn(project: OpenProject): string[] {
  const manifest = manifestIn(project, '.');
  const isDependency = ['dependencies', 'devDependencies'].some((key) => dig(manifest, key, 'gatewright'));
  return isDependency ? ['npx', '--no', '--', 'gatewright'] : ['gatewright'];
}

const VARIABLE_READ = /\b(?:env\.|env(?:iron)?(?:\.get\(|\[)['"]|[gG]etenv\(['"]|env::var\(")([A-Z][A-Z\d_]+)/g;
const MOST_VARIABLES = 30;

/** Those that the policy grants, and those that the tests read and this shell has. */
function variablesNeeded({ read, paths }: OpenProject): string[] {
  const granted = ['tests', TESTS_PROVIDER].flatMap(
    (key) => dig(parseDocument(read(POLICY_FILE)).toJS(), 'evidence', key, 'grant', 'variables') ?? [],
  );
  const tested = paths
    .filter((path) => isCode(path) && isAmongTests(path))
    .flatMap((path) => [...read(path).matchAll(VARIABLE_READ)].map(([, name = '']) => name))
    .filter((name) => name in process.env && !/^(PATH|HOME|CI|TERM|LANG|TMPDIR|PWD|GATEWRIGHT_\w+)$/.test(name));
  return [...new Set([...granted.map(String), ...tested])].slice(0, MOST_VARIABLES);
}

export function addAgent(edits: Edits, { client, hook }: AgentOptions): void {
  const program = programIn(edits.project);
  const server =
    client &&
    CLIENTS[client].server(
      [...program, 'serve', '--allow-commands', '--tools', 'verdict'],
      variablesNeeded(edits.project),
    );
  const hooks = hook && CLIENTS[hook].hooks([...program, 'hook', '--client', hook].join(' '));
  if (server && 'text' in server) edits.create(server.file, server.text, true);
  else if (server?.file.endsWith('settings.json')) edits.addSetting(server, false);
  else if (server)
    edits.create(
      server.file,
      `${JSON.stringify(
        server.at.reduceRight((value, key) => ({ [key]: value }), server.value),
        null,
        2,
      )}\n`,
      true,
    );
  for (const setting of hooks ?? []) {
    edits.addSetting(setting, true);
    edits.protect([setting.file, ...(hook === 'codex' ? ['.codex/config.toml'] : [])]);
  }
  if (hook === 'codex') edits.notes.push('Codex skips a hook until a person has trusted it under /hooks.');
  if (!server && !hooks)
    edits.notes.push(`To set up your agent, add --client NAME --hook. The clients are ${HOOK_CLIENTS.join(', ')}.`);
  else if (program.length === 1 && !programOnPath('gatewright'))
    edits.notes.push(
      'The client will run "gatewright", which is not on your PATH. Run `npm link` in its folder, or install its tarball with `npm install -g`.',
    );
}
