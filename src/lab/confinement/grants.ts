import { homedir } from 'node:os';
import { basename, dirname, join, resolve } from 'node:path';
import type { Need } from '../../experiments/needs.js';
import { lookUp, realPath } from '../../host/files.js';
import { within } from '../../host/paths.js';
import type { Workspace } from '../../workspace/workspace.js';
import type { Confinement } from './confinement.js';

// What the policy's grants mean on this machine, and which of them a failure asks for.

export const hostPathOf = (granted: string): string => realPath(granted.replace(/^~/, () => homedir()));

function portable(path: string): string {
  const inHome = within(realPath(homedir()), path);
  return inHome === undefined ? path : `~/${inHome}`;
}

/** No grant covers the home folder, or any part of the repository or of our own state. */
export function isGrantable(path: string, { root, session: { git, localState } }: Workspace): boolean {
  const top = git?.top ?? root;
  const guarded = [top, git?.commonFolder ?? top, localState].map((folder) => realPath(folder));
  return (
    [realPath(homedir()), ...guarded].every((folder) => within(path, folder) === undefined) &&
    guarded.every((folder) => within(folder, path) === undefined)
  );
}

const PATH = /['"‘]([^'"‘’\n]{1,300})['"’]|(?<![\w.:/~-])([\w.@~-]*\/[\w./@+~-]+)/g;
const NO_CONNECTION =
  /ECONNREFUSED|ENETUNREACH|EAI_AGAIN|ENOTFOUND|connect EPERM|connection refused|network is unreachable|name resolution|Name or service not known|nodename nor servname|UnknownHostException|fetch failed/i;

const pathsIn = (text: string) => [...text.matchAll(PATH)].map(([, quoted, bare]) => quoted ?? bare ?? '');

/** A path may lie below a folder that we may not enter. */
const nearestReal = (path: string): string => lookUp(path)?.real ?? join(nearestReal(dirname(path)), basename(path));

/** The real paths to which some failures show a refused write. Programs name the path just before the error, or after it. */
export function refusedPathsIn(texts: readonly string[], { refusal }: Confinement, root: string): string[] {
  const named = texts
    .flatMap((text) => text.split('\n'))
    .flatMap((line) => {
      const match = refusal.exec(line);
      if (!match) return [];
      const before = /(\S+?)['"’]?:? \(?$/.exec(line.slice(Math.max(0, match.index - 300), match.index))?.[1] ?? '';
      const after = /^[^'"/]{0,30}\S+( -> \S+)?/.exec(line.slice(match.index + match[0].length))?.[0] ?? '';
      return before.includes('/') ? [before.replace(/^['"‘]/, '')] : pathsIn(after);
    });
  return [...new Set(named)].slice(0, 100).map((path) => nearestReal(resolve(root, path.slice(0, 1_000))));
}

const nearestFolder = (path: string): string =>
  lookUp(path)?.stats.isDirectory() ? path : nearestFolder(dirname(path));

export function needToWrite(path: string, workspace: Workspace): Need {
  const grantable = [nearestFolder(path), ...(lookUp(path) ? [path] : [])].find((one) => isGrantable(one, workspace));
  return { kind: 'paths', refused: portable(path), grant: grantable && portable(grantable) };
}

/** What some failures looked for in a trial's own home, and the real one has. */
export function needsFromHome(texts: readonly string[], home: string, workspace: Workspace): Need[] {
  const missed = texts.filter((text) => /ENOENT|no such file/i.test(text)).flatMap(pathsIn);
  const wanted = [...new Set(missed.flatMap((path) => within(home, resolve('/', path)) || []))].map(
    (path) => `~/${path}`,
  );
  return wanted
    .filter((path) => lookUp(path.replace('~', homedir)) && isGrantable(hostPathOf(path), workspace))
    .map((path) => ({ kind: 'paths', refused: path, grant: path, isRead: true }));
}

/** The sockets and the network that some failures ask for. */
export function needsToConnect(texts: readonly string[]): Need[] {
  const text = texts.join('\n');
  const sockets = [...new Set(pathsIn(text))]
    .filter((path) => path.startsWith('/'))
    .flatMap((path) => lookUp(path) ?? [])
    .flatMap(({ real, stats }) => (stats.isSocket() ? real : []));
  if (sockets.length > 0)
    return sockets.map((path) => ({ kind: 'sockets', refused: portable(path), grant: portable(path) }));
  return NO_CONNECTION.test(text) ? [{ kind: 'network', refused: 'the network', grant: 'true' }] : [];
}
