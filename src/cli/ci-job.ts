import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { refuse } from '../core/errors.js';
import { alwaysOk, byDecision } from '../core/exits.js';
import { appendText } from '../host/files.js';
import { writeOwnFile } from '../host/paths.js';
import type { Intent } from '../policy/intent.js';
import { annotationsOf, codeQualityReport, githubCommands } from '../render/annotations.js';
import { evaluationHtml } from '../render/html.js';
import { evaluationMarkdown } from '../render/markdown.js';
import { githubJob, gitlabJob, rerunAfterReview } from '../workflows/ci/job.js';
import type { JobResult } from '../workflows/ci/judge-job.js';
import { evaluateInJob, signInJob } from '../workflows/ci/judge-job.js';
import { runShard, shardIn, sharesIn } from '../workflows/ci/shards.js';
import type { Call } from '../workspace/call.js';
import type { Session } from '../workspace/session.js';
import type { SharedFlags, Terminal } from './terminal.js';
import { printResult, withCall } from './terminal.js';

export interface CiFlags extends SharedFlags {
  sign?: string;
  intent?: Intent;
  shard?: string;
  shares?: string;
  digests?: string;
  rerun?: boolean;
}

/** GitHub drops a summary over 1 MiB. */
const SUMMARY_LENGTH = 250_000;

function reportToGitHub({ review, path }: JobResult, { root, git }: Session, terminal: Terminal): void {
  const { GITHUB_STEP_SUMMARY, GITHUB_OUTPUT } = process.env;
  terminal.stdout.write(githubCommands(annotationsOf(review, git?.prefix ?? '')));
  if (GITHUB_STEP_SUMMARY) appendText(GITHUB_STEP_SUMMARY, evaluationMarkdown(review).slice(0, SUMMARY_LENGTH));
  if (GITHUB_OUTPUT)
    appendText(
      GITHUB_OUTPUT,
      `decision=${review.body.decision}\nreport=${review.digest}\nrecord=${join(root, path)}\n`,
    );
}

function reportToGitLab({ review }: JobResult, { root, git }: Session): void {
  writeOwnFile(
    root,
    'ci/code-quality.json',
    JSON.stringify(codeQualityReport(annotationsOf(review, git?.prefix ?? ''))),
  );
  writeOwnFile(root, 'ci/report.html', evaluationHtml(review));
  writeOwnFile(root, 'ci/decision.env', `GATEWRIGHT_DECISION=${review.body.decision}\n`);
}

/** The host carries the digest to the job that judges, apart from the file. */
async function handOverShare(call: Call, terminal: Terminal): Promise<void> {
  const { root, job } = call.session;
  const { GITHUB_OUTPUT } = process.env;
  const { path, digest, trials } = await runShard(call);
  const index = job?.shard?.index;
  if (job?.host === 'gitlab') writeOwnFile(root, 'ci/share.env', `GATEWRIGHT_SHARE_${index}=${digest}\n`);
  else if (GITHUB_OUTPUT) appendText(GITHUB_OUTPUT, `share=${join(root, path)}\nshare${index}=${digest}\n`);
  printResult(terminal, { path, digest, trials }, false, alwaysOk);
}

/** A job that judges exits 0 for a PROMOTE, and in no other way. */
export async function runCiJob(host: 'github' | 'gitlab', flags: CiFlags, terminal: Terminal): Promise<void> {
  if (flags.rerun) return printResult(terminal, { started: await rerunAfterReview(process.env) }, flags.json, alwaysOk);
  const shard = flags.shard === undefined ? undefined : shardIn(flags.shard);
  const { shares, warnings } = sharesIn(flags.shares, flags.digests);
  const job = host === 'github' ? githubJob(process.env) : gitlabJob(process.env);
  const trustedRef =
    flags.trustedRef ??
    job.trustedRef ??
    refuse('ci-event-unknown', 'This job names no target branch. Pass --trusted-ref.');
  await withCall(terminal, { ...flags, trustedRef, changeId: flags.changeId ?? job.changeId }, async (call) => {
    call.session.job = { host, shard, shares };
    if (shard) return handOverShare(call, terminal);
    for (const warning of warnings) terminal.stderr.write(`${warning}\n`);
    const result = await (flags.sign === undefined
      ? evaluateInJob(job, flags.intent, call)
      : signInJob(job, flags.sign, call));
    // The reply quotes the change's own text, which a runner must not take for its commands.
    const token = randomUUID();
    if (host === 'github') terminal.stdout.write(`::stop-commands::${token}\n`);
    printResult(terminal, result.reply, flags.json, byDecision);
    if (host === 'github') terminal.stdout.write(`::${token}::\n`);
    (host === 'github' ? reportToGitHub : reportToGitLab)(result, call.session, terminal);
  });
}
