import type { Language } from './language.js';

/** Each language that can be probed, by its files. A parser is loaded only when a change needs it. */
const LANGUAGES: [RegExp, () => Promise<Language>][] = [
  [/(?<!\.d)\.[cm]?[jt]sx?$/, async () => (await import('./javascript.js')).javascript],
  [/\.py$/, async () => (await import('./python.js')).python],
];

/** Past this a file is generated, and is not parsed. */
export const MOST_PARSED_LENGTH = 1024 * 1024;

export const languageOf = async (path: string): Promise<Language | undefined> =>
  LANGUAGES.find(([files]) => files.test(path))?.[1]();

/** The line, from 1, of each offset in a text. */
export function lineFinder(text: string): (offset: number) => number {
  const starts = [0, ...[...text.matchAll(/\n/g)].map(({ index }) => index + 1)];
  return (offset) => {
    let low = 0;
    let high = starts.length;
    while (low < high) {
      const middle = (low + high) >>> 1;
      if ((starts[middle] ?? 0) <= offset) low = middle + 1;
      else high = middle;
    }
    return low;
  };
}
