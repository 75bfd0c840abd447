import { posix } from 'node:path';
import { parseText } from '../../core/documents.js';
import type { Project } from '../../core/files/project.js';
import { matcher } from '../../core/globs.js';
import { matchesIn } from '../../languages/parser.js';
import { typescript } from '../../languages/typescript.js';
import { SOUNDS_LIKE_TESTS } from '../runner.js';
import type { Step } from './npm-scripts.js';

// Tests and set-up files that no convention finds, because the runner's own settings name them.

const SETTINGS_FILE = /(^|\/)((vite|vitest|jest)[\w.-]*\.config\.\w+|\.mocharc\.\w+|package\.json)$/;
const NAMES_FILES = /^(setupFiles\w*|global(Setup|Teardown)|snapshotSerializers|testMatch|include|spec|require|file)$/;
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

const TEXT_SETTING = `
  (pair
    key: [(property_identifier) @key (string (string_fragment) @key)]
    value: [(string (string_fragment) @value) (array (string (string_fragment) @value))])`;

/** Each text in a file of settings, with its key. JSON, with or without comments, is parsed as the expression that it is. */
async function textsIn(path: string, text: string): Promise<{ key: string; value: string }[]> {
  if (!/\.ya?ml$/.test(path)) {
    const matches = await matchesIn(typescript, /\.jsonc?$/.test(path) ? `(${text}\n)` : text, TEXT_SETTING);
    return matches.flatMap(({ key, value }) => (key && value ? { key: key.text, value: value.text } : []));
  }
  return Object.entries(Object(parseText(text, path))).flatMap(([key, values]) =>
    [values].flat().map((value) => ({ key, value: String(value) })),
  );
}

async function namedInSettings(project: Project, path: string): Promise<string[]> {
  const isMochas = path.includes('.mocharc');
  const names = (await textsIn(path, project.read(path)))
    .filter(({ key }) => NAMES_FILES.test(key))
    .filter(({ key, value }) => isMochas || !AMBIGUOUS_KEYS.includes(key) || SOUNDS_LIKE_TESTS.test(value))
    .map(({ value }) => value);
  return existing(project, posix.dirname(path), names);
}

export async function namedForNode(project: Project, steps: readonly Step[]): Promise<string[]> {
  const inArguments = steps.flatMap(({ folder, words }) =>
    existing(
      project,
      folder,
      words.filter((word, at) => SOUNDS_LIKE_TESTS.test(word) || PRELOADS.test(words[at - 1] ?? '')),
    ),
  );
  const settings = project.paths.filter((path) => SETTINGS_FILE.test(path));
  return [...inArguments, ...(await Promise.all(settings.map((path) => namedInSettings(project, path)))).flat()];
}
