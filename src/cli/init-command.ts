import { join } from 'node:path';
import { type Command, Option } from 'commander';
import { alwaysOk, byFlag } from '../core/exits.js';
import type { Terminal } from './terminal.js';
import { addCommand, printResult, withCall } from './terminal.js';

export function addInitCommand(program: Command, terminal: Terminal): void {
  addCommand(
    program,
    'init',
    'Write a starter policy and an agent configuration. Overwrites nothing.',
    'gatewright init --check --client claude',
  )
    .addOption(new Option('--client <name>', 'the agent to configure').choices(['claude', 'cursor', 'vscode', 'codex']))
    .option('--check', 'also run the test command once, and say what it found')
    .option('--root <dir>', 'the project (default: the repository around the current folder)')
    .option('--state <dir|url>', 'the store, for --check')
    .option('--json', 'print the result as JSON')
    .action(async ({ root, state, client, check, json }) => {
      const { initProject, openProject } = await import('../workflows/setup/init-project.js');
      const project = await openProject(root);
      const { next, ...done } = initProject(project, client);
      if (!check) return printResult(terminal, { ...done, next }, json, alwaysOk);
      const { checkSetup } = await import('../workflows/setup/check-setup.js');
      const checked = await withCall(
        terminal,
        { root: project.root, state, policy: join(project.root, 'gatewright.yaml') },
        checkSetup,
      );
      printResult(terminal, { ...done, ...checked, next }, json, byFlag('ok'));
    });
}
