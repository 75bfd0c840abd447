import { parse as parseShell } from 'shell-quote';
import type { ProjectFiles } from '../../core/files/project.js';

export interface ShellCommand {
  env: Record<string, string>;
  words: string[];
  /** The words that a shell would expand. */
  globs: string[];
  /** It reads what the command before it prints. */
  isPiped?: boolean;
}

/** Whether a line is more than a list of commands: it branches, loops, or uses the result of a command or a variable. */
export const hasLogic = (line: string): boolean =>
  /\|\||`|\$(?!\{?NODE_OPTIONS)|(^|[;&(]\s*)(if|for|while|case|export|source|\.) |(?<![&>])&(?![&>])/.test(
    line.replace(/'[^']*'/g, ''),
  );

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
      command = { env: {}, words: [], globs: [], isPiped: 'op' in token && token.op === '|' };
      commands.push(command);
    }
  }
  return commands.filter(({ words }) => words.length > 0);
}

export const makeTargetOf = ({ read }: ProjectFiles): string | undefined =>
  /^(tests?|check) *:(?!=)/m.exec(read('Makefile'))?.[1];

/** The lines of the Makefile's test target, without its variables. */
export function makeRecipe({ read }: ProjectFiles): string[] {
  const recipe = /^(?:tests?|check) *:.*\n((?:\t.*\n?)+)/m.exec(read('Makefile').replaceAll('\r', ''))?.[1] ?? '';
  return recipe
    .replace(/\\\n/g, ' ')
    .split('\n')
    .map((line) => line.replace(/^\t[@-]*/, '').replace(/\$\(\w+\)/g, ''));
}
