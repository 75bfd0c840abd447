import { posix } from 'node:path';
import { matcher } from '../../../core/globs.js';
import type { Step } from './npm-scripts.js';
import type { Project } from './suite.js';

// Tests and set-up files that no convention finds, because the runner's own settings name them.

const SOUNDS_LIKE_TESTS = /test|spec|mocha|check/i;
const NODE_SETTINGS = /(^|\/)((vite|vitest|jest)[\w.-]*\.config\.\w+|\.mocharc\.\w+|package\.json)$/;
const SETTING =
  /\b(setupFiles\w*|global(?:Setup|Teardown)|snapshotSerializers|testMatch|include|spec|require|file)["']?\s*:\s*(\[[^\]]*\]|["'][^"'\n]*["'])/g;
/** These keys also occur in coverage settings and in a package's exports, where they name the product. */
const AMBIGUOUS_KEYS = ['include', 'require', 'file'];
const PRELOADS = /^(--require|-r|--import|--file)$/;

/** Those of some names, given in a folder, that lead to files of the project. */
function existing(project: Project, folder: string, names: readonly string[]): string[] {
  return names
    .filter((name) => !/^[-!/]|\s|(^|\/)\.\.(\/|$)|[?+@!]\(/.test(name) && /\.[\w{]/.test(posix.basename(name)))
    .map((name) => posix.join(folder, name.replace('<rootDir>/', '')))
    .filter((pattern) => project.paths.some(matcher([pattern])));
}

function namedInSettings(project: Project, path: string): string[] {
  const isMochas = path.includes('.mocharc');
  const names = [...project.read(path).matchAll(SETTING)].flatMap(([, key = '', value = '']) =>
    [...value.matchAll(/["']([^"']+)["']/g)]
      .map(([, name = '']) => name)
      .filter((name) => isMochas || !AMBIGUOUS_KEYS.includes(key) || SOUNDS_LIKE_TESTS.test(name)),
  );
  return existing(project, posix.dirname(path), names);
}

export function namedForNode(project: Project, steps: readonly Step[]): string[] {
  const inArguments = steps.flatMap(({ folder, words }) =>
    existing(
      project,
      folder,
      words.filter((word, at) => SOUNDS_LIKE_TESTS.test(word) || PRELOADS.test(words[at - 1] ?? '')),
    ),
  );
  const settings = project.paths.filter((path) => NODE_SETTINGS.test(path));
  return [...inArguments, ...settings.flatMap((path) => namedInSettings(project, path))];
}

/** pytest's `python_files`, in any of the files that may set it. */
export function namedForPytest(project: Project, settings: readonly string[]): string[] {
  return settings
    .map((path) => /^python_files\s*=\s*(\[[^\]]*\]|.*(\n[ \t]+\S.*)*)/m.exec(project.read(path))?.[1] ?? '')
    .flatMap((value) => value.match(/[\w*?/-]+\.py\b/g) ?? [])
    .filter((pattern) => SOUNDS_LIKE_TESTS.test(pattern))
    .map((pattern) => `**/${pattern}`);
}
