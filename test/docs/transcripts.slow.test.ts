// Runs each `console` block of the manual. In what a page shows, "…" stands for any text, or for any lines if it is alone.
import { execFile } from 'node:child_process';
import { chmodSync, readFileSync } from 'node:fs';
import { delimiter, join, resolve } from 'node:path';
import { stripVTControlCharacters } from 'node:util';
import { expect, test } from 'vitest';
import { PAGES, stepsIn, textOf } from '../support/manual.js';
import { MAIN, Project } from '../support/project.js';

const SHORT_ID = /\b[\da-f]{4,}…/g;
const AT_A_TERMINAL = 'data:text/javascript,process.stdin.isTTY=process.stderr.isTTY=true';

const PROGRAMS = {
  gatewright: `[ "$1" = approve ] || exec node '${MAIN}' "$@"\necho y | node --import '${AT_A_TERMINAL}' '${MAIN}' "$@"`,
  promptfoo: `exec node '${resolve('fixtures/promptfoo/replay.mjs')}' "$@"`,
};

/** A shell in a clone of an example, which remembers its folder from one command to the next. */
function shellIn(example) {
  const origin = Project.create({ '.gitignore': null, 'src/app.js': null }, example);
  origin.git('config', 'receive.denyCurrentBranch', 'ignore');
  const project = origin.clone();
  for (const [name, script] of Object.entries(PROGRAMS)) {
    project.write({ [`../bin/${name}`]: `#!/bin/sh\n${script}\n` });
    chmodSync(join(project.home, 'bin', name), 0o755);
  }
  project.write({ '../.gitconfig': '[user]\nname = Test\nemail = test@example.invalid\n', '../folder': project.root });
  const env = {
    PATH: join(project.home, 'bin') + delimiter + process.env.PATH,
    HOME: project.home,
    npm_config_update_notifier: 'false',
  };
  return (command) =>
    new Promise((done) => {
      const cwd = readFileSync(join(project.home, 'folder'), 'utf8').trim();
      const script = `exec 2>&1\ntrap 'pwd > "$HOME/folder"' EXIT\n${command}`;
      execFile('sh', ['-c', script], { cwd, env }, (error, output) =>
        done({ exit: error?.code ?? 0, output: stripVTControlCharacters(output).replaceAll('\r', '') }),
      );
    });
}

function patternOf(line) {
  if (line === '…') return '(?:.*\\n)*?';
  const literal = line.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
  return `${literal.replace(SHORT_ID, '([\\da-f]+)').replaceAll('…', '.*?')}\\n`;
}

/** The exit that goes with what a command printed. */
function exitFor(command, output) {
  if (!command.startsWith('gatewright')) return 0;
  if (/^[a-z]+(-[a-z]+)+: /.test(output)) return 2;
  if (/^accepted: false/.test(output)) return 3;
  return { HOLD: 3, ROLLBACK: 4 }[/^decision: (\w+)/.exec(output)?.[1]] ?? 0;
}

test.skipIf(process.platform === 'win32').each(PAGES.filter((page) => stepsIn(page).length > 0))(
  'the commands of %s print what it shows',
  async (page) => {
    const [, example, setUp = ''] = /<!-- Runs in (\S+?)(?:, after: (.*))? -->/.exec(textOf(page));
    const run = shellIn(example);
    expect(await run(setUp)).toMatchObject({ exit: 0 });
    // A shortened digest in a command is the one that an earlier command printed.
    const ids = new Map();
    for (const { command, shown } of stepsIn(page)) {
      const { exit, output } = await run(command.replace(SHORT_ID, (short) => ids.get(short)));
      const matched = new RegExp(`^${shown.map(patternOf).join('')}$`).exec(output);
      expect.soft(matched, `${command}\n${output}`).not.toBeNull();
      expect.soft(exit, `${command}\n${output}`).toBe(exitFor(command, output));
      for (const [at, short] of (shown.join('\n').match(SHORT_ID) ?? []).entries()) ids.set(short, matched?.[at + 1]);
    }
  },
);
