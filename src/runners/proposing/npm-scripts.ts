import { posix } from 'node:path';
import type { Project } from '../../core/files/project.js';
import { exactMatcher, tidyPattern } from '../../core/globs.js';
import { dig } from '../../core/json.js';
import { managerOf, manifestIn, workspacesOf } from '../../toolchains/npm.js';
import type { ShellCommand } from './shell-line.js';
import { commandsIn, hasLogic } from './shell-line.js';

// What `npm test` would do, as a list of plain commands.

export interface Step extends ShellCommand {
  /** The package's folder, or '.'. */
  folder: string;
  /** The script that the step stands in. */
  script: string;
  /** It runs a script that is not understood, with its own `pre` and `post` scripts. */
  isWhole?: true;
}

export function scriptIn(project: Project, folder: string, name: string): string | undefined {
  const script = dig(manifestIn(project, folder), 'scripts', name);
  return typeof script === 'string' && !script.includes('no test specified') ? script : undefined;
}

const EVERY_PACKAGE = /^(-r|--recursive|-ws|--workspaces|workspaces|run-many)$/;
const PACKAGE_CHOICE = /^(--filter|-F|-w|--workspace|-C|--dir|--prefix|--cwd)(?:=(.*))?$/;
const NOT_A_SCRIPT = /^(-.*|run|run-script|run-many|workspaces|foreach)$/;
const MOST_DEPTH = 8;

/** The scripts that a step calls, if that is all it does. */
function callsOf(
  project: Project,
  { folder, words }: Step,
): { folder: string; script: string; args: string[] }[] | undefined {
  const [program = '', ...rest] = words[0] === 'npx' ? words.slice(1) : words;
  const scripts = Object.keys(Object(dig(manifestIn(project, folder), 'scripts')));
  if (/^(run-[sp]|npm-run-all2?)$/.test(program))
    return rest
      .flatMap((pattern) => scripts.filter(exactMatcher([pattern])))
      .map((script) => ({ folder, script, args: [] }));
  // `bun test` is Bun's own runner, whatever scripts there are.
  if (!/^(npm|pnpm|yarn|bun|turbo|nx|lerna)$/.test(program) || (program === 'bun' && rest[0] === 'test'))
    return undefined;
  const pattern = program === 'pnpm' && /^\/([\w^$:.*|-]+)\/$/.exec(rest.at(-1) ?? '')?.[1]?.replace(/^\*/, '');
  if (pattern)
    return scripts.filter((script) => new RegExp(pattern).test(script)).map((script) => ({ folder, script, args: [] }));
  const choices = rest.flatMap((word, at) =>
    PACKAGE_CHOICE.test(word) ? (word.split('=')[1] ?? rest[at + 1] ?? '') : [],
  );
  const at = rest.findIndex(
    (word) => /^--targets?=/.test(word) || (!NOT_A_SCRIPT.test(word) && !choices.includes(word)),
  );
  const script = (rest[at] ?? '').replace(/^--targets?=/, '').replace(/^t$/, 'test');
  const isChosen = (one: string) =>
    choices.length === 0 ||
    exactMatcher(choices.map(tidyPattern))(one) ||
    exactMatcher(choices)(String(dig(manifestIn(project, one), 'name')));
  if (choices.length > 0 || /^(turbo|nx|lerna)$/.test(program) || rest.some((word) => EVERY_PACKAGE.test(word)))
    return workspacesOf(project)
      .filter((one) => isChosen(one) && scriptIn(project, one, script))
      .map((one) => ({ folder: one, script, args: [] }));
  return scripts.includes(script)
    ? [{ folder, script, args: rest.slice(at + 1).filter((word) => word !== '--') }]
    : undefined;
}

/** Follows a script through the scripts that it calls, in this package and in others. */
export function stepsOf(
  project: Project,
  folder: string,
  script: string,
  args: readonly string[] = [],
  depth = 0,
): Step[] {
  const text = scriptIn(project, folder, script);
  if (text === undefined || depth > MOST_DEPTH) return [];
  if (hasLogic(text))
    return [{ folder, script, env: {}, globs: [], words: [managerOf(project), 'run', script], isWhole: true }];
  const commands = commandsIn(text);
  commands.at(-1)?.words.push(...args);
  let here = folder;
  const steps = commands.flatMap((command) => {
    const step = { ...command, folder: here, script };
    if (command.words[0] === 'cd') {
      here = posix.join(here, command.words[1] ?? '.');
      return [];
    }
    const inner = callsOf(project, step)?.flatMap((call) =>
      stepsOf(project, call.folder, call.script, call.args, depth + 1),
    );
    return inner?.map((one) => ({ ...one, env: { ...step.env, ...one.env } })) ?? [step];
  });
  return [
    ...stepsOf(project, folder, `pre${script}`, [], depth + 1),
    ...steps,
    ...stepsOf(project, folder, `post${script}`, [], depth + 1),
  ];
}
