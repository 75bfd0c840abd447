import { readdirSync, readFileSync } from 'node:fs';

export const PAGES = [
  'README.md',
  'CHANGELOG.md',
  'CONTRIBUTING.md',
  ...['docs', 'examples'].flatMap((folder) =>
    readdirSync(folder, { recursive: true })
      .filter((name) => name.endsWith('.md'))
      .map((name) => `${folder}/${name}`),
  ),
];

const FENCE = /^```(\w*)\n([\s\S]*?)^```$/gm;

export const textOf = (page) => readFileSync(page, 'utf8');
export const proseOf = (page) => textOf(page).replace(FENCE, '');

/** The page's code blocks in one language. */
export const blocksIn = (page, language) =>
  [...textOf(page).matchAll(FENCE)].filter(([, tag]) => tag === language).map(([, , code]) => code);

/** The commands of the page's `console` blocks, each with the lines that it is shown to print. */
export function stepsIn(page) {
  const step = /^\$ (.*<<'EOF'\n[\s\S]*?^EOF|.*)\n((?:(?!\$ ).*\n)*)/gm;
  return blocksIn(page, 'console').flatMap((block) =>
    [...block.matchAll(step)].map(([, command, shown]) => ({ command, shown: shown.split('\n').slice(0, -1) })),
  );
}
