import { posix } from 'node:path';
import { parse as parseShell } from 'shell-quote';
import { parseText } from '../../../core/documents.js';
import { exactMatcher, isExclusion, matcher, tidyPattern } from '../../../core/globs.js';
import { dig } from '../../../core/json.js';
import { asList } from '../../../evidence/reading.js';
import type { Project } from './suite.js';

// What `npm test` would do, as a list of plain commands.

export interface Step {
  /** The package's folder, or '.'. */
  folder: string;
  /** The script that the step stands in. */
  script: string;
  env: Record<string, string>;
  words: string[];
  /** The words that a shell would expand. */
  globs: string[];
}

export function manifestIn(project: Project, folder: string): unknown {
  const path = posix.join(folder, 'package.json');
  return parseText(project.read(path) || '{}', path);
}

export function scriptIn(project: Project, folder: string, name: string): string | undefined {
  const script = dig(manifestIn(project, folder), 'scripts', name);
  return typeof script === 'string' && !script.includes('no test specified') ? script : undefined;
}

export function workspacesOf(project: Project): string[] {
  const { workspaces } = Object(manifestIn(project, '.'));
  const listed = dig(parseText(project.read('pnpm-workspace.yaml') || '{}', 'pnpm-workspace.yaml'), 'packages');
  const patterns = asList(listed ?? dig(workspaces, 'packages') ?? workspaces).map(String);
  const includes = exactMatcher(patterns.filter((one) => !isExclusion(one)).map(tidyPattern));
  const excludes = matcher(patterns.filter(isExclusion).map((one) => one.slice(1)));
  return project.paths
    .filter((path) => path.endsWith('/package.json'))
    .map(posix.dirname)
    .filter((folder) => includes(folder) && !excludes(folder));
}

type ShellCommand = Pick<Step, 'env' | 'words' | 'globs'>;

/** The commands of one line of shell, without their redirections. */
export function commandsIn(line: string): ShellCommand[] {
  let command: ShellCommand = { env: {}, words: [], globs: [] };
  const commands = [command];
  let isRedirected = false;
  for (const token of parseShell(line, () => '')) {
    const { env, words, globs } = command;
    if (typeof token === 'string') {
      const [, name, value = ''] = (words.length === 0 && /^(\w+)=(.*)$/s.exec(token)) || [];
      if (name) env[name] = value.trim();
      else if (!isRedirected && token !== '' && !(words.length === 0 && /^(cross-env|env)$/.test(token)))
        words.push(token);
    } else if ('pattern' in token) {
      words.push(token.pattern);
      globs.push(token.pattern);
    } else if ('op' in token && /[<>]/.test(token.op)) {
      isRedirected = true;
      if (/^\d$/.test(words.at(-1) ?? '')) words.pop();
    } else {
      isRedirected = false;
      command = { env: {}, words: [], globs: [] };
      commands.push(command);
    }
  }
  return commands.filter(({ words }) => words.length > 0);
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
  if (!/^(npm|pnpm|yarn|bun|turbo|nx|lerna)$/.test(program)) return undefined;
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
  return [...stepsOf(project, folder, `pre${script}`, [], depth + 1), ...steps];
}
