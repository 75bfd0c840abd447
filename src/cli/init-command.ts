import { join } from 'node:path';
import { type Command, Option } from 'commander';
import { alwaysOk, byFlag } from '../core/exits.js';
import { quote } from '../core/text.js';
import { HOOK_CLIENTS } from '../workflows/hook/clients.js';
import type { Checked } from '../workflows/setup/check-setup.js';
import type { ProposedGrant } from '../workflows/setup/check-trial.js';
import type { OpenProject } from '../workflows/setup/edits.js';
import type { Draft } from '../workflows/setup/starter-policy.js';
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
async function checkAndGrant(
  terminal: Terminal,
  project: OpenProject,
  state: string | undefined,
  known?: Checked['reply'],
) {
  const { checkPolicy } = await import('../workflows/setup/check-setup.js');
  const { Edits } = await import('../workflows/setup/edits.js');
  const check = () =>
    withCall(terminal, { root: project.root, state, policy: join(project.root, 'gatewright.yaml') }, checkPolicy);
  const asked = new Set<string>();
  for (let checked = known ?? (await check()); ; checked = await check()) {
    const edits = new Edits(project);
    for (const grant of isInteractive(terminal) ? (checked.grants ?? []) : []) {
      const question = questionOn(grant);
      if (!asked.has(question) && (await agrees(terminal, question))) edits.grant(grant);
      asked.add(question);
    }
    if (edits.updated.length === 0) return checked;
  }
}

const UNLOADED =
  'No test loads the folders under "exclude", so every change there will hold. If they are untested on purpose, list them under evidence.tests.exclude.';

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
    .option('--shards <count>', 'spread the probes over this many jobs', Number)
    .option('--action <owner/repo@commit>', 'use the action from there, in place of a build kept in this repository')
    .option('--check', 'try the policy on your tests, mend it, and propose grants (the default on a terminal)')
    .option('--no-check', 'run nothing')
    .option('--root <dir>', 'the project (default: the repository around the current folder)')
    .option('--state <dir|url>', 'the store, for --check')
    .option('--json', 'print the result as JSON')
    .action(async ({ root, state, check, json, hook, ...options }) => {
      const { checkCi, initProject, openProject } = await import('../workflows/setup/init-project.js');
      const project = await openProject(root);
      const checks = check ?? isInteractive(terminal);
      let known: Checked['reply'] | undefined;
      async function mend(first: Draft): Promise<Draft> {
        const { mendDraft } = await import('../workflows/setup/mend-draft.js');
        const { draft, checked } = await withCall(terminal, { root: project.root, state }, (call) =>
          mendDraft(project, first, call),
        );
        known = checked.reply;
        return draft;
      }
      const reviewer = isInteractive(terminal)
        ? async () => (await import('./reviewer-key.js')).offerKey(terminal)
        : undefined;
      const chosen = { ...options, reviewer, hook: hook === true ? (options.client ?? 'claude') : hook };
      const { next, ...done } = await initProject(project, chosen, checks ? mend : undefined);
      // A policy that was there is checked only when that is asked for.
      if (!check && !known) return printResult(terminal, { ...done, next }, json, alwaysOk);
      const checked = await checkAndGrant(terminal, project, state, known);
      const first = checked.ok ? [] : ['Mend what "problems" names, and run `gatewright init --check` again.'];
      const result = {
        ...done,
        ...checked,
        ci: await checkCi(await openProject(project.root)),
        next: [...first, ...(checked.exclude ? [UNLOADED] : []), ...next],
      };
      printResult(terminal, result, json, check ? byFlag('ok') : alwaysOk);
    });
}
