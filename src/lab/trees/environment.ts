import { copyFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, dirname, join, sep } from 'node:path';
import { mapValues } from '../../core/json.js';
import { makeFolder, realPath, statOf } from '../../host/files.js';
import { TOOLCHAINS } from '../../toolchains/toolchains.js';

// A trial has a home and a temporary folder of its own, and still finds the machine's tools.

export interface TrialFolders {
  home: string;
  temporary: string;
  /** It is kept between trials. */
  builds: string;
}

/** Version managers that serve many toolchains. */
const HOMES = { ASDF_DATA_DIR: '.asdf', MISE_DATA_DIR: '.local/share/mise', MISE_CONFIG_DIR: '.config/mise' };
/** Settings without which tests cannot commit, or a version manager cannot choose. */
const COPIED = ['.gitconfig', '.config/git/config', '.tool-versions'];
const XDG = {
  XDG_CACHE_HOME: '.cache',
  XDG_CONFIG_HOME: '.config',
  XDG_DATA_HOME: '.local/share',
  XDG_STATE_HOME: '.local/state',
};

export function furnish({ home, temporary }: TrialFolders): void {
  makeFolder(home);
  makeFolder(temporary);
  for (const path of COPIED.filter((one) => statOf(realPath(join(homedir(), one)))?.isFile())) {
    makeFolder(dirname(join(home, path)));
    copyFileSync(join(homedir(), path), join(home, path));
  }
}

/** Where a folder of the real home is, given the variables that may have moved it. macOS keeps caches elsewhere. */
function inRealHome(path: string, env: NodeJS.ProcessEnv): string | undefined {
  const moved = Object.entries(XDG).flatMap(([name, usual]) =>
    env[name] && path.startsWith(`${usual}/`) ? env[name] + path.slice(usual.length) : [],
  );
  const usual = [path, path.replace(/^\.cache\//, 'Library/Caches/')].map((one) => join(homedir(), one));
  return [...moved, ...usual].find(statOf);
}

/** Makes the whole paths in a variable or an argument lead from one folder to another. The path of a URL is none. */
export function relocated(text: string, from: string, to: string): string {
  const move = (path: string) => (`${path}${sep}`.startsWith(from + sep) ? to + path.slice(from.length) : path);
  if (!text.includes(from)) return text;
  // A path may itself have spaces.
  const inList =
    text.includes('://') || /^[^\s/]+@/.test(text) ? text : text.split(delimiter).map(move).join(delimiter);
  const before = String.raw`(?<=\s['"]?|(?:^|\s)--?[\w.-]+=['"]?|file://|sqlite:///)`;
  const path = from.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
  return inList.replace(new RegExp(String.raw`${before}${path}(?=$|[\\/\s'"])`, 'g'), () => to);
}

export function environmentIn(
  env: NodeJS.ProcessEnv,
  folders: TrialFolders,
  relocate: (text: string) => string,
): NodeJS.ProcessEnv {
  const { home, temporary, builds } = folders;
  const inherited = Object.entries(env).filter(
    ([name]) => !/^GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|PREFIX)$/.test(name),
  );
  const moved = Object.fromEntries(inherited.map(([name, value]) => [name, value && relocate(value)]));
  const homes: Record<string, string> = Object.assign({}, HOMES, ...TOOLCHAINS.map((toolchain) => toolchain.homes));
  const ofToolchains = TOOLCHAINS.map(({ name, variables }) =>
    variables?.({ builds: join(builds, name), temporary }, env),
  );
  return {
    ...mapValues(homes, (path) => inRealHome(path, env)),
    ...moved,
    // A program may lie in an ignored folder, which the tree lacks.
    ...(moved.PATH !== env.PATH && { PATH: [moved.PATH, env.PATH].join(delimiter) }),
    ...mapValues(XDG, (path, name) => env[name] && join(home, path)),
    HOME: home,
    ...(env.USERPROFILE && { USERPROFILE: home }),
    ...Object.fromEntries(['TMPDIR', 'TMP', 'TEMP', 'XDG_RUNTIME_DIR'].map((name) => [name, temporary])),
    ...Object.assign({}, ...ofToolchains),
  };
}

/** The variables that name the real home, and what lies in it. */
export const ownPlacesIn = (env: NodeJS.ProcessEnv): NodeJS.ProcessEnv =>
  Object.fromEntries(['HOME', 'USERPROFILE', 'XDG_RUNTIME_DIR', ...Object.keys(XDG)].map((name) => [name, env[name]]));
