import { isDependencyFile } from './sides.js';
import type { TestRun } from './test-run.js';
import { isRed, tallyIn, totalOf } from './test-run.js';

// The isolation proof: spoil a scratch tree's source, and see the tests fail.

/** What to append so that a file fails when it is used. Where a build comes first, it must still get through that. */
const SPOILERS: [RegExp, string][] = [
  [/(?<!\.d)\.[cm]?[jt]sx?$/, "\n;if (String(1)) throw new Error('spoiled');\n"],
  [/\.py$/, "\nraise RuntimeError('spoiled')\n"],
  [/\.rb$/, "\nraise 'spoiled'\n"],
  [/\.(go|rs|java|kt|scala|cs|fs|swift|c|cc|cpp|h|hpp|php|dart|exs?)$/, '\n) spoiled (\n'],
];

/** Files that only set tools up. Spoiling one would stop the run without showing which code it reads. */
const isTooling = (path: string) => isDependencyFile(path) || /(^|\/)\.|\.config\.\w+$|(^|\/)tsconfig[^/]*$/.test(path);

/** Text to append to each source file of a known language. */
export function spoilersFor(sourceFiles: readonly string[]): [path: string, text: string][] {
  return sourceFiles.flatMap((path) => {
    const text = SPOILERS.find(([pattern]) => pattern.test(path))?.[1];
    return text && !isTooling(path) ? [[path, text] as [string, string]] : [];
  });
}

/** For a project in another language: the files to empty. */
export const filesToEmpty = (sourceFiles: readonly string[]): string[] =>
  sourceFiles.filter((path) => !isTooling(path) && !/\.md$|(^|\/)LICEN[CS]E/i.test(path));

/** Where the base passes nothing, its tests must at least fail in another way. */
export function noticedSpoiling(base: TestRun, spoiled: TestRun): boolean {
  if (totalOf(base, 'passed') > 0) return totalOf(spoiled, 'passed') < totalOf(base, 'passed');
  return (
    [...base.tests].some(([name, { failure }]) => tallyIn(spoiled, name).failure?.message !== failure?.message) ||
    !isRed(base)
  );
}
