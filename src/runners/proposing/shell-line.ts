import { parse as parseShell } from 'shell-quote';

export interface ShellCommand {
  env: Record<string, string>;
  words: string[];
  /** The words that a shell would expand. */
  globs: string[];
}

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
