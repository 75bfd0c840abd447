import { posix } from 'node:path';
import { parse as parseToml, stringify as stringifyToml } from 'smol-toml';
import type { JsonObject } from '../core/json.js';
import { dig, isObject, own } from '../core/json.js';

// A manifest belongs to both sides. Only the runner's settings in it are test side.

interface Manifest {
  parse(text: string): JsonObject;
  print(document: JsonObject): string;
  /** The paths of the runner's settings, given each version of the manifest. */
  settings(versions: JsonObject[]): string[][];
}

const RUNNER_KEYS = ['jest', 'jest-junit', 'mocha', 'vitest', 'ava', 'tap', 'jasmine', 'c8', 'nyc'];

/** Test scripts, and the scripts that they call. */
function testScripts(versions: JsonObject[]): string[] {
  const scripts = versions.flatMap(({ scripts }) => (isObject(scripts) ? Object.entries(scripts) : []));
  const names = new Set(scripts.map(([name]) => name).filter((name) => /^(pre|post)?test/.test(name)));
  for (const name of names) {
    const words = scripts.flatMap(([other, text]) => (other === name ? String(text).split(/[\s&;|'"]+/) : []));
    // A build is how the source is made, whoever calls it.
    for (const [other] of scripts) if (words.includes(other) && !/^(build|compile)/.test(other)) names.add(other);
  }
  return [...names];
}

const MANIFESTS: Record<string, Manifest> = {
  'package.json': {
    parse: JSON.parse,
    print: (document) => `${JSON.stringify(document, null, 2)}\n`,
    settings: (versions) => [
      ...RUNNER_KEYS.map((key) => [key]),
      ...testScripts(versions).map((name) => ['scripts', name]),
    ],
  },
  'pyproject.toml': {
    parse: (text) => parseToml(text),
    print: stringifyToml,
    settings: () => [
      ['tool', 'pytest'],
      ['project', 'entry-points', 'pytest11'],
    ],
  },
  'setup.cfg': {
    parse: (text) =>
      Object.fromEntries(
        text.split(/^(?=\[)/m).map((section) => [/^\[(.*?)\]/.exec(section)?.[1] ?? '', section.trimEnd()]),
      ),
    print: (document) => `${Object.values(document).join('\n\n')}\n`,
    settings: () => [['tool:pytest']],
  },
};

export const isSharedManifest = (path: string): boolean => Object.hasOwn(MANIFESTS, posix.basename(path));

function withValue(document: unknown, [key = '', ...rest]: readonly string[], value: unknown): JsonObject {
  const { [key]: inner, ...others } = isObject(document) ? document : {};
  const replaced = rest.length > 0 ? withValue(inner, rest, value) : value;
  return replaced === undefined ? others : { ...(isObject(document) ? document : {}), [key]: replaced };
}

/**
 * The source side of one version with the test side of another. Undefined stands for a file that is absent. Text that
 * does not parse is source side whole.
 */
export function mixManifest(path: string, source: string | undefined, tests: string | undefined): string | undefined {
  const manifest = own(MANIFESTS, posix.basename(path));
  if (!manifest) return source;
  try {
    const versions = [source, tests].map((text) => (text === undefined ? {} : manifest.parse(text)));
    const [ours = {}, theirs] = versions;
    const differing = manifest
      .settings(versions)
      .filter((keys) => JSON.stringify(dig(ours, ...keys)) !== JSON.stringify(dig(theirs, ...keys)));
    if (differing.length === 0) return source;
    return manifest.print(differing.reduce((document, keys) => withValue(document, keys, dig(theirs, ...keys)), ours));
  } catch {
    return source;
  }
}
