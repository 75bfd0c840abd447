import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { parse as shellWords } from 'shell-quote';
import { expect, test } from 'vitest';
import manifest from '../../package.json' with { type: 'json' };
import { buildProgram } from '../../src/cli/program.js';
import { ERROR_CODES } from '../../src/core/error-codes/index.js';
import { columnsSchema } from '../../src/packs/columns.js';
import { policySchema } from '../../src/policy/policy.js';
import { RUNNERS } from '../../src/runners/runners.js';
import { TOOLS } from '../../tools/index.js';
import { filesIn } from '../support/golden.js';
import { blocksIn, PAGES, proseOf, textOf } from '../support/manual.js';
import { Project } from '../support/project.js';

const examplesIn = (language) => PAGES.flatMap((page) => blocksIn(page, language).map((code) => ({ page, code })));
const missingFrom = (page, names) => names.filter((name) => !textOf(page).includes(`\`${name}\``));

test('every policy key, column and runner is in the manual', () => {
  expect(missingFrom('docs/policy.md', Object.keys(policySchema.shape))).toEqual([]);
  expect(missingFrom('docs/evals.md', Object.keys(columnsSchema.shape))).toEqual([]);
  expect(
    missingFrom(
      'docs/formats.md',
      RUNNERS.map(({ name }) => name),
    ),
  ).toEqual([]);
});

test('the README lists every page', () => {
  const manual = PAGES.filter((page) => page.startsWith('docs/'));
  expect(manual.filter((page) => !textOf('README.md').includes(`(${page})`))).toEqual([]);
});

test('every relative link leads to a file, and to a heading in it', () => {
  const anchorsOf = (page) =>
    [...proseOf(page).matchAll(/^#+ (.*)/gm)].map(([, heading]) =>
      heading
        .toLowerCase()
        .replace(/[^\w -]/g, '')
        .replaceAll(' ', '-'),
    );
  const links = PAGES.flatMap((page) =>
    [...proseOf(page).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]+))?\)/g)].map(([, target, anchor]) => ({
      page,
      path: target ? join(dirname(page), target) : page,
      anchor,
    })),
  );
  expect(links.length).toBeGreaterThan(100);
  expect(
    links.filter(({ path, anchor }) => !existsSync(path) || (anchor && !anchorsOf(path).includes(anchor))),
  ).toEqual([]);
});

test('every policy, pack and plan is valid', async () => {
  const agent = await Project.create().connect();
  const documents = examplesIn('yaml');
  expect(documents.length).toBeGreaterThan(10);
  for (const { page, code } of documents)
    expect
      .soft(await agent.call('validate_document', { document: code }), `${page}\n${code}`)
      .toMatchObject({ valid: true, problems: [] });
});

/** Parses a command line as the program does, and throws what it would refuse. No command's action runs. */
function parseOnly(args) {
  const silent = { write() {} };
  const program = buildProgram(TOOLS, { stdout: silent, stderr: silent });
  const disarm = (command) => (command.commands.length > 0 ? command.commands.map(disarm) : command.action(() => {}));
  disarm(program);
  program.parse(args, { from: 'user' });
}

test('every command is one that the program takes, or a script of this package', async () => {
  const lines = examplesIn('sh').flatMap(({ code }) => code.replaceAll('\\\n', '').split(/\n| && /));
  const ours = lines.flatMap((line) => /(?:^|\s)gatewright ([a-z].*)/.exec(line)?.[1] ?? []);
  expect(ours.length).toBeGreaterThan(40);
  for (const line of ours) {
    const words = shellWords(line, (name) => name);
    const end = words.findIndex((word) => typeof word !== 'string');
    const args = end < 0 ? words : words.slice(0, end);
    if (['qa-gate', 'conformance'].includes(args[0])) {
      // These two parse their own arguments.
      const { stdout, stderr } = await Project.create().cli([args[0], '--help'], { shared: [] });
      for (const flag of args.filter((word) => word.startsWith('--')))
        expect.soft(stdout + stderr, line).toContain(flag);
    } else expect.soft(() => parseOnly(args), line).not.toThrow();
  }
  expect(() => parseOnly(['evaluate', '--no-such-flag'])).toThrow();
  const scripts = lines.flatMap((line) => /^npm run (\S+)/.exec(line)?.[1] ?? []);
  expect(Object.keys(manifest.scripts)).toEqual(expect.arrayContaining(scripts));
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
