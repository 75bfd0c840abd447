import { Argument, type Command } from 'commander';
import { refuse } from '../core/errors.js';
import { alwaysOk, byDecision, byFlag, EXITS } from '../core/exits.js';
import type { Approval } from '../verdict/approvals.js';
import type { ApprovalRequest } from '../workflows/discover/requests.js';
import type { EvaluationReview } from '../workflows/discover/review-evaluation.js';
import type { OfflineOptions } from '../workflows/evaluate/evaluate-offline.js';
import { addCiCommand } from './ci-command.js';
import { addConfinementCommand } from './confinement-command.js';
import { addInitCommand } from './init-command.js';
import { addStoreCommands } from './store-commands.js';
import {
  addCommand,
  agrees,
  isInteractive,
  printResult,
  type SharedFlags,
  type Terminal,
  withCall,
  withSharedFlags,
} from './terminal.js';

// Commands for people and CI. None of them is a tool.

async function confirm(
  terminal: Terminal,
  requests: readonly ApprovalRequest[],
  needsTerminal: boolean,
  yes: boolean,
  review: EvaluationReview | undefined,
): Promise<Approval['via']> {
  if (!isInteractive(terminal) && (needsTerminal || !yes)) {
    refuse(
      'terminal-needed',
      needsTerminal
        ? 'With no reviewer keys in the policy, a person must run this in a terminal.'
        : 'Run this in a terminal, or confirm with --yes.',
    );
  }
  const { describeNews, describeRequest } = await import('../render/approval.js');
  if (review) terminal.stderr.write(describeNews(review));
  for (const request of requests) terminal.stderr.write(describeRequest(request));
  if (yes && !needsTerminal) return 'key';
  return (await agrees(terminal, 'Approve exactly these?')) ? 'terminal' : undefined;
}

function addSigningCommands(program: Command, terminal: Terminal): void {
  withSharedFlags(
    addCommand(
      program,
      'approve [report]',
      'Review what a report holds for a person, and approve exactly that. By default it is the latest such report on this branch.',
      'gatewright approve sha256:3f… --key ~/keys/reviewer.pem',
    ).option('--yes', 'do not ask; only with a reviewer key'),
  ).action(async (report: string | undefined, flags: SharedFlags & { yes?: boolean }) => {
    const { approve } = await import('../workflows/approve/approve.js');
    const ask = (requests: ApprovalRequest[], needsTerminal: boolean, review?: EvaluationReview) =>
      confirm(terminal, requests, needsTerminal, flags.yes === true, review);
    const [{ hasPassphrase }, { reviewerKeyFile }, { unlock }] = await Promise.all([
      import('../host/keys.js'),
      import('../host/state-folder.js'),
      import('./reviewer-key.js'),
    ]);
    const { key: file = process.env.GATEWRIGHT_KEY ? '' : reviewerKeyFile(), ...others } = flags;
    const ownKey = hasPassphrase(file) ? () => unlock(terminal, file) : undefined;
    const result = await withCall(
      terminal,
      ownKey ? others : flags,
      (call) => approve(report, call, ask, ownKey),
      false,
    );
    printResult(terminal, result, flags.json, byFlag('ok'));
  });
  withSharedFlags(
    addCommand(
      program,
      'key',
      "Print the signing key's public entry for trustRoot.keys, making the key if there is none.",
      'gatewright key --reviewer --key ~/keys/reviewer.pem',
    ).option('--reviewer', "for a person's key, which approves and signs nothing else"),
  ).action(async (flags: SharedFlags & { reviewer?: boolean }) => {
    const [{ trustEntry }, { SERVER_PURPOSES }] = await Promise.all([
      import('../integrity/envelope.js'),
      import('../workspace/signers.js'),
    ]);
    if (flags.reviewer && !flags.key && !process.env.GATEWRIGHT_KEY)
      refuse('reviewer-key-needed', "A reviewer's key must not be the server's. Name a file for it with --key.");
    const entry = await withCall(terminal, flags, async ({ session }) =>
      trustEntry(session.key(), flags.reviewer ? ['approval'] : SERVER_PURPOSES),
    );
    terminal.stdout.write(`${JSON.stringify(entry)}\n`);
  });
  withSharedFlags(
    addCommand(
      program,
      'sign <file>',
      'Re-derive an exported evaluation and sign it. Runs no workspace code.',
      'gatewright sign .gatewright/evaluations/3f….json --trusted-ref origin/main',
    ),
  ).action(async (file: string, flags: SharedFlags) => {
    const { signEvaluation } = await import('../workflows/verify/sign-evaluation.js');
    printResult(
      terminal,
      await withCall(terminal, flags, (call) => signEvaluation(file, call)),
      flags.json,
      byDecision,
    );
  });
}

export function addOperatorCommands(program: Command, terminal: Terminal): void {
  addInitCommand(program, terminal);
  addConfinementCommand(program, terminal);
  addSigningCommands(program, terminal);
  addCiCommand(program, terminal);
  withSharedFlags(
    addCommand(
      program,
      'history',
      "List this branch's verdicts, oldest first.",
      'gatewright history --limit 10',
    ).option('--limit <count>', 'how many of the latest to list', Number, 50),
  ).action(async (flags: SharedFlags & { limit: number }) => {
    const { listHistory } = await import('../workflows/discover/list-history.js');
    printResult(
      terminal,
      await withCall(terminal, flags, (call) => listHistory(flags.limit, call)),
      flags.json,
      alwaysOk,
    );
  });

  withSharedFlags(
    addCommand(
      program,
      'evaluate-offline',
      'Evaluate inputs that you sealed yourself. The report counts for no release.',
      'gatewright evaluate-offline --binding b.json --metrics m.json --holdout h.json --upstream u.json --now 2026-09-03T00:00:00Z --trusted-binding-digest sha256:3f…',
    )
      .requiredOption('--binding <file>', 'a whole GateBinding')
      .requiredOption('--metrics <file>', 'the metrics document')
      .requiredOption('--holdout <file>', 'the sealed holdout record')
      .option('--upstream <file>', 'the sealed upstream record')
      .requiredOption('--now <time>', 'the time of the evaluation, in ISO 8601')
      .requiredOption('--trusted-binding-digest <digest>', "the binding's digest, from a source that you trust"),
  ).action(async (flags: SharedFlags & OfflineOptions) => {
    const { evaluateOffline } = await import('../workflows/evaluate/evaluate-offline.js');
    const report = await withCall(terminal, flags, (call) => evaluateOffline(flags, call));
    terminal.stdout.write(`${JSON.stringify(report, null, 2)}\n`);
    terminal.exitCode = byDecision(report);
  });
  withSharedFlags(
    addCommand(
      program,
      'heldout',
      'Freeze splits, and measure held-out samples from JSON, JSONL or CSV.',
      'gatewright heldout benchmark samples.jsonl --plan plan.json --trusted-plan-digest sha256:3f…',
    )
      .addArgument(
        new Argument('<measure>').choices([
          'freeze',
          'binary',
          'benchmark',
          'ordinal',
          'ranking',
          'movement',
          'stability',
          'drift',
        ]),
      )
      .argument('<samples>', 'a file of samples in the workspace')
      .option('--plan <file>', 'freeze and drift: the limits; binary and benchmark: the frozen plan')
      .option('--trusted-plan-digest <digest>', 'benchmark: the digest that a reviewer published')
      .option('--maximum-changed-rate <rate>', 'stability: the bound, from 0 to 1', Number),
  ).action(async (measure: string, samples: string, flags: SharedFlags & { plan?: string }) => {
    const { measureHeldout } = await import('../workflows/qualify/measure-heldout.js');
    const result = await withCall(terminal, flags, (call) => measureHeldout(measure, samples, flags, call));
    terminal.stdout.write(`${JSON.stringify(result, null, 2)}\n`);
    const ok = !('decision' in result) || result.decision === 'pass' || result.decision === 'stable';
    terminal.exitCode = ok ? EXITS.ok : EXITS.held;
  });
  addStoreCommands(program, terminal);
}
