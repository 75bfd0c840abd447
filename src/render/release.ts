import type * as z from 'zod';
import { auditSchema } from '../change-audit/audit.js';
import { sortedSet } from '../core/order.js';
import { plural } from '../core/text.js';
import type { ExecutionPackage } from '../execution-package/package.js';
import { packageSchema, unprovenTasks } from '../execution-package/package.js';
import { openEnvelope } from '../integrity/envelope.js';
import type { RecordKind, SignedRecord } from '../integrity/signed-record.js';
import { bodyOf, recordIn } from '../integrity/signed-record.js';
import { strongestOf } from '../policy/intent.js';
import type { Qualification } from '../qualification/record.js';
import { qualificationSchema } from '../qualification/record.js';
import type { Release } from '../qualification/release.js';
import { releaseSchema } from '../qualification/release.js';
import { BEHAVIOUR, type Details } from '../verdict/details.js';
import type { Evaluation } from '../verdict/evaluation.js';
import { evaluationSchema } from '../verdict/evaluation.js';
import { describeItem, gathered } from '../verdict/next-steps.js';
import { GATE_HEAD, gatesInWords } from './gate-words.js';
import type { Page, Section } from './page.js';
import { findingSection, originOf, tableOf, verifyBy } from './page.js';
import { auditSummary, qualificationSection, requirementSection, termSection } from './part-pages.js';
import { describeApproval } from './review.js';

const PROVENANCE_WORDS = {
  executed: 'executed (Gatewright ran the commands itself)',
  file: 'file (Gatewright read results that something else wrote)',
  asserted: 'asserted (the caller gave the numbers)',
};

function approvalSection({ approved, approvals }: Release, evaluations: readonly Evaluation[]): Section {
  const all: NonNullable<Release['approved']> =
    approved ??
    [...approvals, ...evaluations.flatMap((evaluation) => evaluation.approvals)].map((approval) => ({
      ...approval,
      what: [],
    }));
  const entries = all.map(({ by, keyId, what, ...approval }) => ({
    text: `Approved ${describeApproval({ ...approval, keyId: by ? `${by} (${keyId})` : keyId })}${what.length > 0 ? `: ${what.join('; ')}` : ''}.`,
  }));
  return { title: 'Approvals', entries };
}

const MOST_CHANGES = 12;

function sinceSection({ since }: Release, details: Details): Section {
  if (!since?.commits) return { title: 'Since the last release', entries: [] };
  const { name, commit, commits, unjudged, reports, comparedWith } = since;
  const changes = gathered(details[BEHAVIOUR] ?? []).map((item) => describeItem(item, 200));
  const more = changes.length - MOST_CHANGES;
  const rest = comparedWith
    ? `so the tests of ${comparedWith.slice(0, 12)} were run on today's code`
    : 'and no tests were compared';
  return {
    title: `Since ${name}`,
    entries: [
      {
        text: `The branch has ${plural(commits, 'commit')} since ${commit.slice(0, 12)}, with ${plural(reports.length, 'verdict')} of PROMOTE.${unjudged > 0 ? ` No verdict covers ${unjudged} of them, ${rest}.` : ''}`,
      },
      ...(changes.length > 0
        ? [
            {
              text: 'This behaviour has changed.',
              points: [
                ...changes.slice(0, MOST_CHANGES),
                ...(more > 0 ? [`${more} more are listed by "gatewright report --section items".`] : []),
              ],
            },
          ]
        : []),
    ],
  };
}

function leadOf(
  { decision, blockers }: Release,
  gates: number,
  packages: readonly ExecutionPackage[],
  qualifications: readonly Qualification[],
): string {
  if (decision !== 'PROMOTE') return `It cannot be released. ${blockers[0]?.message ?? ''}`.trim();
  const tasks = packages.flatMap((content) => content.tasks).length;
  const unproven = packages.flatMap(unprovenTasks).length;
  const waived = qualifications.flatMap(({ report }) => report.gates).filter(({ status }) => status === 'waived');
  return [
    `It can be released: ${plural(gates, 'gate')} passed${tasks > 0 ? `, with ${plural(tasks, 'task')} done` : ''}.`,
    ...(unproven > 0 ? [`No proof is named for ${plural(unproven, 'task')}.`] : []),
    ...(waived.length > 0 ? [`The policy waives ${waived.map(({ id }) => id).join(', ')} of the qualification.`] : []),
  ].join(' ');
}

/** For a pull request or an auditor. It is made from the record alone, but for the tests and calls in `details`, which only the store has. */
export function releasePage(record: SignedRecord<unknown>, details: Details = {}, path?: string): Page {
  const release = bodyOf(record, 'release', releaseSchema);
  const { decision, project, title, context, createdAt, blockers, components, envelopes } = release;
  const parts = envelopes.map((envelope) => recordIn(openEnvelope(envelope)));
  const bodies = <S extends z.ZodType>(kind: RecordKind, schema: S) =>
    parts.filter((part) => part.kind === kind).map((part) => bodyOf(part, kind, schema));
  const evaluations = bodies('evaluation', evaluationSchema);
  const packages = bodies('execution-package', packageSchema);
  const qualifications = bodies('qualification', qualificationSchema);
  // Every evaluation has the floors, and the same row twice says nothing more.
  const gates = [...new Map(evaluations.flatMap(gatesInWords).map((row) => [row.join(), row])).values()];
  const skipped = sortedSet(evaluations.flatMap(({ notApplicable }) => notApplicable.map(({ id }) => id)));
  return {
    decision,
    title: [project, title].filter(Boolean).join(': ') || 'Release',
    lead: leadOf(release, gates.filter(([, result]) => result === 'passed').length, packages, qualifications),
    facts: [
      ...originOf(record, context, createdAt),
      ['Intent', strongestOf(evaluations.map(({ intent }) => intent)) ?? 'not stated'],
      ['Provenance', [...new Set(evaluations.map(({ provenance }) => PROVENANCE_WORDS[provenance]))].join(', ')],
    ],
    verify: verifyBy('verify', record, path),
    sections: [
      findingSection('What stands in the way', blockers),
      sinceSection(release, details),
      ...packages.map(requirementSection),
      {
        title: 'Gates',
        entries: skipped.length > 0 ? [{ text: `These floors did not apply: ${skipped.join(', ')}.` }] : [],
        table: tableOf(
          GATE_HEAD,
          gates.toSorted((a, b) => Number(a[1] === 'passed') - Number(b[1] === 'passed')),
        ),
      },
      ...qualifications.map(qualificationSection),
      { title: 'Audit', entries: bodies('audit', auditSchema).map((audit) => ({ text: auditSummary(audit) })) },
      ...packages.map(termSection),
      approvalSection(release, evaluations),
      {
        title: 'Records',
        entries: [],
        table: tableOf(
          ['Record', 'Decision', 'Digest'],
          [{ kind: 'release', decision, digest: record.digest }, ...components].map((part) => [
            part.kind,
            part.decision,
            part.digest,
          ]),
        ),
      },
    ],
  };
}
