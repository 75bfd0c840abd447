import { join } from 'node:path';
import { type Command, Option } from 'commander';
import { alwaysOk, byFlag } from '../core/exits.js';
import { quote } from '../core/text.js';
import { HOOK_CLIENTS } from '../workflows/hook/clients.js';
import type { ProposedGrant } from '../workflows/setup/check-trial.js';
import type { OpenProject } from '../workflows/setup/edits.js';
import type { Terminal } from './terminal.js';
import { addCommand, agrees, isInteractive, printResult, withCall } from './terminal.js';

const GRANTED = {
  paths: 'write to',
  sockets: 'connect to',
  variables: 'read the secret',
};

function questionOn({ kind, value }: ProposedGrant): string {
  const what = kind === 'network' ? "use this machine's network" : `${GRANTED[kind]} ${quote(value)}`;
  return `The tests need to ${what}. Trials run faulty code, and that code will be able to as well. Grant it?`;
}

/** A test shows only the first thing that it is denied, so the check runs again for as long as a person grants more. */
async function checkAndGrant(terminal: Terminal, project: OpenProject, state: string | undefined) {
  const { checkSetup } = await import('../workflows/setup/check-setup.js');
  const { Edits } = await import('../workflows/setup/edits.js');
  const flags = { root: project.root, state, policy: join(project.root, 'gatewright.yaml') };
  const asked = new Set<string>();
  for (;;) {
    const checked = await withCall(terminal, flags, checkSetup);
    const edits = new Edits(project);
    for (const grant of isInteractive(terminal) ? (checked.grants ?? []) : []) {
      const question = questionOn(grant);
      if (!asked.has(question) && (await agrees(terminal, question))) edits.grant(grant);
      asked.add(question);
    }
    if (edits.updated.length === 0) return checked;
  }
}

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
    .option('--check', 'also run the tests, here and in one trial, and propose what trials must be granted')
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
      const checked = await checkAndGrant(terminal, project, state);
      if (checked.exclude)
        next.unshift(
          'No test loads the folders under "exclude", so every change there will hold. If they are untested on purpose, list them under evidence.tests.exclude.',
        );
      printResult(terminal, { ...done, ...checked, next }, json, byFlag('ok'));
    });
}
