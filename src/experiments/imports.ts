import { posix } from 'node:path';
import type { Matcher } from '../core/globs.js';

// Enough of each language's imports to tell a test's helper from code that the product uses.

const SPECIFIER =
  /(?:\bfrom|\bimport|\brequire(?:_relative)?)\s*\(?\s*['"]([^'"\n]{1,300})['"]|^\s*(?:\w+ )?"([\w.-]+\/[\w./-]+)"$/gm;
const DOTTED = /^\s*(?:from ([\w.]+) import \(?([\w, ]*)|import (?:static )?([\w.]+))/gm;

/** A file by the name that an import gives it. */
export const moduleOf = (path: string): string =>
  path.endsWith('.go')
    ? posix.dirname(path)
    : path.replace(/\.([cm]?[jt]sx?|\w{2,4})$/, '').replace(/\/(index|__init__)$/, '');

/** The modules that a file imports: as paths from the root where it says where they lie, and otherwise as their last parts. */
export function importsOf(path: string, text: string): string[] {
  const folder = posix.dirname(path);
  if (!/\.(py|java|kt)$/.test(path))
    return [...text.matchAll(SPECIFIER)].flatMap(([, quoted, listed]) => {
      const name = quoted ?? listed ?? '';
      if (name.startsWith('.')) return moduleOf(posix.join(folder, name));
      return path.endsWith('.go') || /^[@~#]\//.test(name) ? name.replace(/^[@~#]\//, '') : [];
    });
  return [...text.matchAll(DOTTED)].flatMap(([, from, members = '', whole]) => {
    const [, dots = '', name = ''] = /^(\.*)(.*)/.exec(from ?? whole ?? '') ?? [];
    const start = posix.join(dots ? posix.join(folder, '../'.repeat(dots.length - 1)) : '.', name.replaceAll('.', '/'));
    return [start, ...members.split(',').map((member) => posix.join(start, member.trim()))];
  });
}

const tailsOf = (path: string) => path.split('/').map((_, at, parts) => parts.slice(at).join('/'));

/** Tells whether any of some imports leads to a file. */
export function importedBy(imports: readonly string[]): Matcher {
  const exact = new Set(imports);
  const ofPackages = new Set(imports.flatMap(tailsOf));
  return (path) => {
    const module = moduleOf(path);
    if (path.endsWith('.go')) return ofPackages.has(module);
    // A name of one word is that of a module at the top of a source folder, or else of a library.
    return tailsOf(module).some(
      (tail) => exact.has(tail) && (tail.includes('/') || [tail, `src/${tail}`].includes(module)),
    );
  };
}
