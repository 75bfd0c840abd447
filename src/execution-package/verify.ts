import type { ErrorCode } from '../core/error-codes/index.js';
import { attempt, GatewrightError, refuse } from '../core/errors.js';
import { deepFreeze } from '../core/json.js';
import { parseAs } from '../core/schema.js';
import { quote } from '../core/text.js';
import { digestOf, sameJson } from '../integrity/digest.js';
import { checkSignature, openEnvelope } from '../integrity/envelope.js';
import { authenticateRecord, recordIn, type SignedRecord } from '../integrity/signed-record.js';
import { type TrustRoot, trustRootSchema } from '../integrity/trust-root.js';
import { type Evaluation, evaluationSchema } from '../verdict/evaluation.js';
import { currentStateSchema, type Invalidation, invalidationsOf } from './bindings.js';
import { derivePendingTasks, firstReady, type PendingTask, requireClosedCompletion, taskDepths } from './graph.js';
import { authenticateOriginal, isFlat, openFlat, originalVersionOf } from './original.js';
import type { OriginalPackage } from './original-payload.js';
import { type ExecutionPackage, packageSchema, requireFitting, SOURCE_KEY } from './package.js';

/** A package that is authentic and agrees with itself. */
export interface OpenedPackage {
  packageId: string;
  content: ExecutionPackage | OriginalPackage;
  pendingTasks: PendingTask[];
  reports: SignedRecord<Evaluation>[];
}

export type PackageVerification =
  | { ok: true; code: 'verified'; packageId: string; firstPendingTaskId: string | null; pendingTasks: PendingTask[] }
  | { ok: false; code: ErrorCode; message: string; invalidations?: Invalidation[] };

function requireDerivable(content: OpenedPackage['content']): PendingTask[] {
  const { tasks, requirements, completedTaskEvidence, bindings } = content;
  const completed = completedTaskEvidence.map(({ taskId }) => taskId);
  taskDepths(tasks, requirements);
  requireClosedCompletion(tasks, completed);
  const sourceStateDigest = digestOf(bindings.sourceState);
  const foreign = completedTaskEvidence.find((evidence) => evidence.sourceStateDigest !== sourceStateDigest);
  if (foreign)
    refuse('package-completion-invalid', `The evidence for task ${quote(foreign.taskId)} is for another source state.`);
  const pending = derivePendingTasks(
    tasks,
    completed,
    'format' in content ? content.previouslyVerified.map(({ taskId }) => taskId) : [],
  );
  return sameJson(pending, content.pendingTasks)
    ? pending
    : refuse(
        'package-derivation-invalid',
        'The pending tasks that the package lists are not those that its tasks and evidence give.',
      );
}

/** `trust` is undefined for a package from the verifier's own store. */
export function openOwnPackage(record: SignedRecord, trust: TrustRoot | undefined, now: Date): OpenedPackage {
  if (record.kind === 'replay') refuse('not-evidence', 'This is a sensitivity replay, which authorises nothing.');
  if (record.kind !== 'execution-package')
    refuse('record-kind-mismatch', `This is a record of kind ${record.kind}, not a package.`);
  if (trust) checkSignature(record.envelope, trust, record.kind, now);
  const content = parseAs(packageSchema, record.body, 'package-invalid', 'The package');
  const pendingTasks = requireDerivable(content);
  const reports = content.reports.map((envelope) => {
    const report = trust ? authenticateRecord(envelope, trust, now) : recordIn(openEnvelope(envelope));
    return {
      ...report,
      body: parseAs(
        evaluationSchema,
        report.kind === 'evaluation' && report.body,
        'package-completion-invalid',
        'A report in the package',
      ),
    };
  });
  const tasks = new Map(content.tasks.map((task) => [task.taskId, task]));
  const current = new Map(
    reports
      .filter(({ body }) => body.context.sourceState === content.bindings.sourceState[SOURCE_KEY])
      .map((report) => [report.digest, report]),
  );
  for (const { taskId, evidenceDigest } of content.completedTaskEvidence) {
    const task = tasks.get(taskId);
    const report = current.get(evidenceDigest);
    if (!task || !report)
      return refuse(
        'package-completion-invalid',
        `The package has no report on its own source for task ${quote(taskId)}.`,
      );
    requireFitting(task, report);
    if (task.tests && !content.testProofs?.some((proof) => proof.taskId === taskId))
      refuse(
        'package-completion-invalid',
        `The package does not say that the tests of task ${quote(taskId)} prove it.`,
      );
  }
  return { packageId: record.digest, content, pendingTasks, reports };
}

/** Authenticates first: nothing is said of the content of a package that is not trusted. */
export function openPackage(document: unknown, trust: TrustRoot, now: Date): OpenedPackage {
  const opened = isFlat(document) ? openFlat(document) : openEnvelope(document);
  if (originalVersionOf(opened.statement) === undefined) return openOwnPackage(recordIn(opened), trust, now);
  const { packageId, content } = authenticateOriginal(opened, trust, now);
  return { packageId, content, pendingTasks: requireDerivable(content), reports: [] };
}

export function compareWithState(
  { packageId, content, pendingTasks }: OpenedPackage,
  state: unknown,
): PackageVerification {
  const current = parseAs(currentStateSchema, state, 'package-current-state-invalid', 'currentState');
  const invalidations = invalidationsOf(content.workspaceId, content.bindings, current);
  if (invalidations.length > 0)
    return {
      ok: false,
      code: 'package-stale',
      message: 'The package was built for another state than this one.',
      invalidations,
    };
  return { ok: true, code: 'verified', packageId, firstPendingTaskId: firstReady(pendingTasks), pendingTasks };
}

export function verifyExecutionPackage(input: {
  envelope: unknown;
  trustRoot: unknown;
  currentState: unknown;
  now: Date;
}): PackageVerification {
  const trust = parseAs(trustRootSchema, input.trustRoot, 'trust-root-invalid', 'trustRoot');
  const result = attempt(() => compareWithState(openPackage(input.envelope, trust, input.now), input.currentState));
  return deepFreeze(
    result instanceof GatewrightError ? { ok: false, code: result.code, message: result.message } : result,
  );
}
