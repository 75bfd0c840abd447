import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { ERROR_CODES } from '../src/core/error-codes/index.js';
import { LIMITS } from '../src/core/limits.js';
import { filesIn } from './support/golden.js';
import { Project } from './support/project.js';

const read = (path) => readFileSync(path, 'utf8');
const yamlIn = (page) => /```yaml\n([\s\S]*?)```/.exec(read(`docs/${page}`))[1];

test('every limit is stated', () => {
  expect(Object.keys(LIMITS).filter((name) => !read('docs/limits.md').includes(`\`${name}\``))).toEqual([]);
});

test('every relative link leads to a file', () => {
  const pages = [
    'README.md',
    ...readdirSync('docs')
      .filter((name) => name.endsWith('.md'))
      .map((name) => `docs/${name}`),
  ];
  const links = pages.flatMap((page) =>
    [...read(page).matchAll(/\]\((?!https?:)([^)#]+)/g)].map(([, target]) => join(dirname(page), target)),
  );
  expect(links.length).toBeGreaterThan(20);
  expect(links.filter((path) => !existsSync(path))).toEqual([]);
});

test.each([
  ['policy.md', 'policy'],
  ['packs.md', 'GatePack'],
  ['packages.md', 'package-plan'],
])('the example in %s is a valid %s', async (page, kind) => {
  const agent = await Project.create().connect();
  expect(await agent.call('validate_document', { document: yamlIn(page) })).toMatchObject({
    valid: true,
    kind,
    problems: [],
  });
});

test('every error code in the catalogue is used', () => {
  const source = Object.entries({ ...filesIn('src'), ...filesIn('tools') })
    .filter(([path]) => !path.includes('error-codes'))
    .map(([, text]) => text)
    .join();
  expect(
    Object.values(ERROR_CODES)
      .flatMap(Object.keys)
      .filter((code) => !source.includes(`'${code}'`) && !source.includes(`\`${code}: `)),
  ).toEqual([]);
});
