import { posix } from 'node:path';
import { isProse } from '../change/code-files.js';
import { readerIn } from '../workspace/scan/project-files.js';
import type { Materials } from './materials.js';

/** How code or a command may name a file: by itself, by its kind or by its folder. */
function waysToName(path: string): string[] {
  const { base, ext, dir } = posix.parse(path);
  const ofKind = ext ? [`*${ext}`, `'${ext}'`, `"${ext}"`, `\\${ext}$`] : [];
  const ofFolder = dir.split('/').flatMap((name) => (name ? [`${name}/`, `${name}'`, `${name}"`] : []));
  return [base, ...ofKind, ...ofFolder];
}

/** The changed prose that no code, command or setting names, and that therefore no trial reads. */
export async function unnamedProse({ git, base, sides, workspace }: Materials): Promise<Set<string>> {
  const prose = sides.source.map(({ path }) => path).filter(isProse);
  if (prose.length === 0) return new Set();
  const atBase = await git.search(base, [...new Set(prose.flatMap(waysToName))]);
  const named = new Set(atBase.filter(({ path }) => !isProse(path)).map(({ text }) => text));
  const changed = [...sides.source, ...sides.tests, ...sides.manifests, ...sides.inline].map(({ path }) => path);
  const texts = [
    JSON.stringify(workspace.policy.commands),
    ...changed.filter((path) => !isProse(path)).map(readerIn(workspace.root)),
  ];
  const isNamed = (way: string) => named.has(way) || texts.some((text) => text.includes(way));
  return new Set(prose.filter((path) => !waysToName(path).some(isNamed)));
}
