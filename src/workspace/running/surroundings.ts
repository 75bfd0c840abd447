import { delimiter, join } from 'node:path';
import { realPath, stampOf, statOf, walk } from '../../host/files.js';
import { digestOf } from '../../integrity/digest.js';
import { installedDigest, installFolders } from '../scan/installed.js';
import type { SourceState } from '../scan/source-state.js';
import type { Workspace } from '../workspace.js';
import { envFilesOf } from './secrets.js';

// What a run depends on besides the source. A result is used again only while this stays the same.

/** Variables that say which shell, client or CI job started us. */
const VOLATILE =
  /^(_|(OLD)?PWD|SHLVL|SHELL|COLUMNS|LINES|HOSTNAME|INIT_CWD|NODE|EDITOR|PAGER|DISPLAY|WINDOWID|GIT_EDITOR|TE?MP(DIR)?|(FORCE_|NO_|LS_)?COLOR\w*|AI_AGENT|COREPACK_ENABLE_AUTO_PIN|NoDefaultCurrentDirectoryInExePath|(TERM|TMUX|CLAUDE|CODEX|GEMINI|CURSOR|COPILOT|VSCODE|WINDSURF|MCP|ITERM|GATEWRIGHT|npm|SSH|DBUS|XPC|__CF|XDG_SESSION|SYSTEMD|JOURNAL|INVOCATION|GITHUB|RUNNER|ACTIONS|GITLAB|CI_|Image)\w*)$/;

/** `npx` and its kin put their own folders first on PATH. */
export function variablesDigest({ session }: Workspace): string {
  const { PATH = '', ...others } = session.commandEnvironment();
  const folders = new Set(PATH.split(delimiter).filter((folder) => !/node_modules|[\\/]\.?codex/.test(folder)));
  const named = Object.entries(others).filter(([name, value]) => value !== undefined && !VOLATILE.test(name));
  return digestOf([[...folders], Object.fromEntries(named)]);
}

/** The installs, the `.env` files, the hidden tests and the variables. */
export async function surroundingsOf(workspace: Workspace, source: SourceState): Promise<string> {
  const { root, session, policy } = workspace;
  if (!policy.commands) return '';
  const { hiddenTests } = session.settings;
  const files = envFilesOf(workspace);
  if (hiddenTests) walk(realPath(hiddenTests), '', (path) => files.push(realPath(join(hiddenTests, path))));
  const installs = installFolders(workspace, source, (await session.git?.ignored()) ?? []);
  const { VIRTUAL_ENV, CONDA_PREFIX } = process.env;
  return digestOf([
    installedDigest([...installs.map((path) => join(root, path)), ...[VIRTUAL_ENV ?? CONDA_PREFIX ?? []].flat()]),
    files.map((file) => [file, ...[statOf(file) ?? []].flat().map(stampOf)]),
    variablesDigest(workspace),
  ]);
}
