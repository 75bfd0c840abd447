import { asRefusal, describeError, GatewrightError, refuse } from '../../core/errors.js';
import type { JsonObject } from '../../core/json.js';
import { fetchPullRequest } from '../../host/github.js';
import type { Intent } from '../../policy/intent.js';
import { POLICY_FILE } from '../../policy/policy.js';
import type { Call } from '../../workspace/call.js';
import { signerWarnings } from '../../workspace/signers.js';
import { openGoverned, openJudged } from '../../workspace/workspace.js';
import type { EvaluationReview } from '../discover/review-evaluation.js';
import { reviewEvaluation } from '../discover/review-evaluation.js';
import { evaluateWorkspace } from '../evaluate/evaluate-gates.js';
import { signEvaluation } from '../verify/sign-evaluation.js';
import type { CiJob } from './job.js';

/** Reviews are read before any workspace code runs. If they cannot all be read, none counts. */
async function heedReviews({ pull }: CiJob, { session }: Call): Promise<string[]> {
  if (!pull || !(await openJudged(session)).policy.approvals?.reviewers?.length) return [];
  const found = await fetchPullRequest(pull.api, pull.number).catch(asRefusal);
  if (found instanceof GatewrightError) return [`No review counts as an approval. ${describeError(found)}`];
  // The pull request may have moved on since this job's commit.
  session.pullRequest = { ...found, head: pull.head ?? found.head };
  return [];
}

export interface JobResult {
  reply: JsonObject;
  review: EvaluationReview;
  /** The exported record, within the workspace. */
  path: string;
}

export async function evaluateInJob(job: CiJob, intent: Intent | undefined, call: Call): Promise<JobResult> {
  const warnings = await heedReviews(job, call);
  // With no policy, a branch would be judged by nothing of the team's.
  if ((await openJudged(call.session)).digest === null)
    refuse('policy-invalid', `The target branch has no ${POLICY_FILE}. Merge one first.`);
  const reply = await evaluateWorkspace({ intent, export: true }, { ...call, worktreeNamed: true });
  if (!('report' in reply) || !reply.path) return refuse('busy', 'The evaluation did not end.');
  // This job has no key of the team's, and is not meant to.
  const others = reply.warnings.filter((warning) => !warning.startsWith("The policy does not trust this server's key"));
  return {
    reply: { ...reply, warnings: [...warnings, ...others] },
    review: await reviewEvaluation(reply.report, call),
    path: reply.path,
  };
}

/** Unlike `sign`, it refuses a key that nobody would accept: in a job, a warning goes unread. */
export async function signInJob(job: CiJob, report: string, call: Call): Promise<JobResult> {
  const { key, keyPem } = call.session.settings;
  if (!key && !keyPem?.trim())
    refuse(
      'key-invalid',
      'GATEWRIGHT_KEY is empty. Put the signing key in that secret. A pull request from a fork gets no secrets.',
    );
  const [untrusted] = signerWarnings(await openGoverned(call.session), 'evaluation');
  if (untrusted) refuse('key-unknown', untrusted);
  const warnings = await heedReviews(job, call);
  const reply = await signEvaluation(report, call);
  return { reply: { ...reply, warnings }, review: await reviewEvaluation(reply.report, call), path: reply.path };
}
