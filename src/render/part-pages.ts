import type * as z from 'zod';
import { auditSchema } from '../change-audit/audit.js';
import { AUDIT_FINDINGS } from '../change-audit/findings.js';
import { own } from '../core/json.js';
import { groupBy } from '../core/order.js';
import { plural, quote, quoteSome } from '../core/text.js';
import { firstReady } from '../execution-package/graph.js';
import type { ExecutionPackage } from '../execution-package/package.js';
import { packageSchema, unprovenTasks } from '../execution-package/package.js';
import type { Task } from '../execution-package/plan.js';
import { describeLoosened } from '../execution-package/terms.js';
import type { SignedRecord } from '../integrity/signed-record.js';
import { bodyOf } from '../integrity/signed-record.js';
import type { Qualification } from '../qualification/record.js';
import { qualificationSchema } from '../qualification/record.js';
import type { Page, Section } from './page.js';
import { findingSection, originOf, tableOf, verifyBy } from './page.js';

// The pages of a package, an audit and a qualification. A release shows the same sections.

function proofOf(task: Task, content: ExecutionPackage, unproven: readonly string[]): string {
  const proof = content.testProofs?.find(({ taskId }) => taskId === task.taskId);
  const globs = quoteSome(task.tests ?? []);
  if (content.pendingTasks.some(({ taskId }) => taskId === task.taskId))
    return task.tests ? `Needs tests matching ${globs}` : '';
  const ran = [...(task.run ?? []), ...(task.packs ?? [])];
  return [
    ...(unproven.includes(task.taskId) ? ['It names no test'] : []),
    ...(proof
      ? [
          `${plural(proof.passed, 'test')} matching ${globs} passed, of which ${proof.newlyPassing} did not pass at the base${proof.provenBy ? `: ${quoteSome(proof.provenBy)}` : ''}`,
        ]
      : []),
    ...(ran.length > 0 ? [`${quoteSome(ran)} passed`] : []),
  ].join('; ');
}

export function requirementSection(content: ExecutionPackage): Section {
  const unproven = unprovenTasks(content);
  const pending = new Map(content.pendingTasks.map((task) => [task.taskId, task]));
  const stateOf = ({ taskId }: Task) => {
    if (pending.has(taskId)) return pending.get(taskId)?.previouslyVerified ? 'to recheck' : 'pending';
    return unproven.includes(taskId) ? 'unproven' : 'done';
  };
  const rows = content.requirements.flatMap(({ requirementId, acceptanceCriteria }) => {
    const requirement = `${requirementId}: ${[acceptanceCriteria].flat().join(' ')}`;
    const tasks = content.tasks.filter(({ requirementIds }) => requirementIds.includes(requirementId));
    if (tasks.length === 0) return [[requirement, '', 'no task', '']];
    return tasks.map((task, at) => [
      at === 0 ? requirement : requirementId,
      task.taskId,
      stateOf(task),
      proofOf(task, content, unproven),
    ]);
  });
  return { title: 'Requirements', entries: [], table: tableOf(['Requirement', 'Task', 'State', 'Proof'], rows) };
}

export function termSection({
  gates = [],
  approvalRequirements = [],
  budgets,
  roleRequirements = [],
  dataPolicies = [],
  loosened = [],
}: ExecutionPackage): Section {
  const points = [
    ...gates.map(
      ({ gateId, command, evidenceRequired }) =>
        `The gate ${gateId} stands for ${quote(command)}.${evidenceRequired ? " Its evidence must come from the policy's command with that command line or name." : ''}`,
    ),
    ...approvalRequirements.map((id) => `A person must approve ${quote(id)}.`),
    ...(budgets
      ? [
          `The budget is ${budgets.maximumCostUsd} USD, ${budgets.maximumTokens} tokens and ${budgets.maximumDurationMs / 1000} seconds. Gatewright does not measure it.`,
        ]
      : []),
    ...roleRequirements.map(({ role, capabilities }) => `The role ${role} needs ${quoteSome(capabilities)}.`),
    ...dataPolicies.map(({ artifactId }) => `The data policy ${quote(artifactId)} applies.`),
    ...loosened.map((one) => `Loosened: ${describeLoosened(one)}.`),
  ];
  return { title: 'Terms', entries: points.length > 0 ? [{ text: 'The package sets these terms.', points }] : [] };
}

export function packagePage(record: SignedRecord): Page {
  const content = bodyOf(record, 'execution-package', packageSchema);
  const { featureId, tasks, completedTaskEvidence, pendingTasks, commit, dirty, packageVersion = 1 } = content;
  const first = firstReady(pendingTasks);
  return {
    title: `Package ${packageVersion} of ${featureId}`,
    lead: `${completedTaskEvidence.length} of ${plural(tasks.length, 'task')} done.${first === null ? '' : ` The next is ${first}.`}`,
    facts: originOf(record, { head: commit, dirty }),
    verify: verifyBy('package verify', record),
    sections: [requirementSection(content), termSection(content)],
  };
}

type Audit = z.infer<typeof auditSchema>;

export function auditSummary({ exitCode, changes, verifiers, start, findings }: Audit): string {
  const since = `${plural(changes.length, 'file')} changed since ${start.commit?.slice(0, 12) ?? 'a snapshot with uncommitted edits'}`;
  return exitCode === 0
    ? `The claim was true: ${since}, and ${quoteSome(verifiers)} passed without changing anything.`
    : `The claim was rejected with exit ${exitCode}, on ${plural(findings.length, 'finding')}; ${since}.`;
}

export function auditPage(record: SignedRecord): Page {
  const audit = bodyOf(record, 'audit', auditSchema);
  const remedies: Record<string, { remedy: string }> = AUDIT_FINDINGS;
  const findings = audit.findings.map(({ code, path, message }) => [path, message, own(remedies, code)?.remedy]);
  return {
    decision: audit.decision,
    title: 'Audit of a change',
    lead: auditSummary(audit),
    facts: originOf(record, audit.context, audit.auditedAt),
    verify: verifyBy('verify', record),
    sections: [
      { title: 'Findings', entries: [], table: tableOf(['File', 'Finding', 'Remedy'], findings) },
      {
        title: 'Changes',
        entries: [],
        table: tableOf(
          ['File', 'Change'],
          audit.changes.map(({ path, change }) => [path, change]),
        ),
      },
    ],
  };
}

const STATUSES = { pass: 'passed', fail: 'failed', waived: 'waived', skip: 'not run' };

export function qualificationSection({ report }: Qualification): Section {
  const rows = report.gates.map(({ id, title, status, missing, failed, reason }) => {
    const lacks = missing.map((one) => one.replace(/^evidence:/, ''));
    const faults = [...failed, ...(lacks.length > 0 ? [`It lacks ${lacks.join(', ')}`] : [])];
    return [`${id}: ${title}`, STATUSES[status], reason ?? faults.join('; ')];
  });
  return { title: 'Qualification', entries: [], table: tableOf(['Gate', 'Result', 'Why'], rows) };
}

export function qualificationPage(record: SignedRecord): Page {
  const qualification = bodyOf(record, 'qualification', qualificationSchema);
  const { decision, plan, context, manifest, report, findings, facts } = qualification;
  const counts = [...groupBy(report.gates, ({ status }) => STATUSES[status])].map(
    ([status, { length }]) => `${length} ${status}`,
  );
  const cases = manifest.evidence.map(({ caseId, outcome }) => [caseId, STATUSES[outcome]]);
  return {
    decision,
    title: `Qualification under the plan ${plan.name}`,
    lead: `Of ${plural(report.gates.length, 'gate')}, ${counts.join(', ')}.`,
    facts: [...originOf(record, context, manifest.generatedAt), ['Reviewed by', facts.reviewer ?? undefined]],
    verify: verifyBy('verify', record),
    sections: [
      findingSection('What stands in the way', findings),
      qualificationSection(qualification),
      { title: 'Cases', entries: [], table: tableOf(['Case', 'Result'], cases) },
    ],
  };
}
