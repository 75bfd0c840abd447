import { posix } from 'node:path';
import type { ProjectFiles } from '../core/files/project.js';
import { languageOf } from '../languages/languages.js';
import { matchesIn } from '../languages/parser.js';

/** The modules that a file imports: as paths from the root where it says where they lie, and otherwise as their last parts. */
export async function importsOf(path: string, text: string): Promise<string[]> {
  const language = languageOf(path);
  const imports = language?.imports;
  if (!language || !imports) return [];
  const matches = await matchesIn(language, text, imports.query);
  return matches.flatMap(({ module, member }) => (module ? imports.modulesOf(path, module.text, member?.text) : []));
}

/** What a file imports, as it writes that. */
export async function specifiersOf(path: string, text: string): Promise<string[]> {
  const language = languageOf(path);
  const matches = language?.imports ? await matchesIn(language, text, language.imports.query) : [];
  return matches.flatMap(({ module }) => module?.text ?? []);
}

/** Those of some files that any of the importers imports. */
export async function importedAmong(
  files: readonly string[],
  importers: readonly string[],
  read: ProjectFiles['read'],
): Promise<string[]> {
  const namesOf = (path: string) => languageOf(path)?.imports?.namesOf(path) ?? [];
  const words = [...new Set(files.flatMap(namesOf).map((name) => posix.basename(name)))];
  const imported = new Set<string>();
  for (const path of words.length > 0 ? importers : []) {
    const text = read(path);
    // Parsing costs far more than a search.
    if (words.some((word) => text.includes(word))) for (const name of await importsOf(path, text)) imported.add(name);
  }
  return files.filter((path) => namesOf(path).some((name) => imported.has(name)));
}
