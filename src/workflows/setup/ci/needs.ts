import type { Pin } from '../../../toolchains/toolchain.js';

// The jobs that `init --ci` writes run a build that lies on the target branch, so that a change cannot swap it and
// nothing has to be published.

export type CiHost = 'github' | 'gitlab';

export const BUILD_FILES = { github: '.github/gatewright.tgz', gitlab: '.gitlab/gatewright.tgz' };

export interface CiNeeds {
  /** Shell commands that install what the tests need. */
  install: readonly string[];
  /** Debian packages for an image that has only Node and git. */
  packages: readonly string[];
  pins: readonly Pin[];
  signs: boolean;
  /** The numbers of the jobs that share the probes, if any do. */
  shards: readonly number[];
  /** `owner/repo@commit` of the action, in place of the build in the repository. */
  action: string | undefined;
}

export const indented = (lines: readonly string[], depth: number): string =>
  lines.map((line) => `${' '.repeat(depth)}${line}\n`).join('');

export const DISPOSABLE = '# A hosted runner is disposable, so trials may run there even if nothing can confine them.';

/** Shell commands that note, in variables, what the change's install scripts must leave as it is. `$packed` is the build. */
export const NOTING = [
  'node="$(command -v node)"',
  'tools="$PATH"',
  'digest="$(cat "$packed" "$node" | sha256sum)"',
  'commit="$(git rev-parse HEAD)"',
];

/** Those that check it, with the programs of before the install, and only then unpack the build into `$build`. */
export const CHECKING = [
  'build="$(PATH="$tools"; mktemp -d)"',
  '(',
  '  PATH="$tools"',
  '  [ "$(cat "$packed" "$node" | sha256sum)" = "$digest" ] || { echo "The install changed Gatewright or its Node."; exit 2; }',
  '  export GIT_INDEX_FILE="$build/index" GIT_NO_REPLACE_OBJECTS=1',
  '  git read-tree "$commit"',
  '  [ "$(git rev-parse HEAD)" = "$commit" ] && git diff --stat --exit-code --no-ext-diff --no-textconv "$commit" ||',
  '    { echo "The install changed the source that is to be judged."; exit 2; }',
  '  tar -xzf "$packed" -C "$build"',
  ')',
  'export XDG_STATE_HOME="$build/state"',
];

export const STARTING = '"$node" "$build/dist/main.js" ci';
