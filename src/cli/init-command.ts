import { join } from 'node:path';
import { type Command, Option } from 'commander';
import { alwaysOk, byFlag } from '../core/exits.js';
import { HOOK_CLIENTS } from '../workflows/hook/clients.js';
import type { Terminal } from './terminal.js';
import { addCommand, printResult, withCall } from './terminal.js';

export function addInitCommand(program: Command, terminal: Terminal): void {
  addCommand(
    program,
    'init',
    'Write a starter policy, and set up an agent or CI. It only adds to what is there.',
    'gatewright init --check --client claude --hook',
  )
    .addOption(new Option('--client <name>', 'the agent to configure').choices(HOOK_CLIENTS))
    .addOption(
      new Option(
        '--hook [client]',
        "judge the work whenever the agent stops (default: --client's, or claude's)",
      ).choices(HOOK_CLIENTS),
    )
    .addOption(
      new Option('--ci <host>', 'write a workflow that judges each pull request').choices(['github', 'gitlab']),
    )
    .option('--sign', 'add a job that signs each PROMOTE')
    .option('--action <owner/repo@commit>', 'use the action from there, in place of a build kept in this repository')
    .option('--check', 'also run the test command once, and say what it found')
    .option('--root <dir>', 'the project (default: the repository around the current folder)')
    .option('--state <dir|url>', 'the store, for --check')
    .option('--json', 'print the result as JSON')
    .action(async ({ root, state, check, json, hook, ...options }) => {
      const { initProject, openProject } = await import('../workflows/setup/init-project.js');
      const project = await openProject(root);
      const { next, ...done } = await initProject(project, {
        ...options,
        hook: hook === true ? (options.client ?? 'claude') : hook,
      });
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
