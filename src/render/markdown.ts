import { own } from '../core/json.js';
import { label } from '../core/text.js';
import type { Finding } from '../verdict/finding.js';
import { reasonFor } from '../verdict/next-steps.js';
import { type RowView, rowsOf } from '../verdict/rows.js';
import { percent } from '../verdict/sample-advice.js';
import type { EvaluationReview } from '../workflows/discover/review-evaluation.js';
import type { ReviewSection } from './review.js';
import { describeApproval, sectionsFor } from './review.js';

/** Keeps text from becoming markup, a link or a mention. The word joiner breaks the links that need no markup. */
export function escapeMarkdown(text: string): string {
  return label(text, 1_200)
    .replace(/[\\`*_[\]<>|~&!#$]/g, '\\$&')
    .replace(/@|:(?=\/\/)|www(?=\.)|\\#(?=\d)/gi, '$&\u2060');
}

const PLAIN_REASONS = { 'upstream-clean': 'no findings', 'metric-missing': 'not measured' };

export const isInterval = (row: RowView): boolean => row.lowerBps !== undefined;

export function observedIn(row: RowView): string {
  const { lowerBps = 0, upperBps = 0, estimateBps = 0 } = row;
  if (isInterval(row)) return `${percent(estimateBps)} (${percent(lowerBps)} to ${percent(upperBps)})`;
  return String(row.value ?? row.events ?? row.because ?? own(PLAIN_REASONS, row.reason) ?? row.reason);
}

export function requiredIn(row: RowView): string {
  return row.threshold === undefined
    ? ''
    : `${row.op === 'lte' ? '≤' : '≥'} ${isInterval(row) ? percent(row.threshold) : row.threshold}`;
}

export const nameOf = ({ gateId, slice, floor }: RowView): string =>
  `${gateId}${slice === undefined ? '' : ` · ${slice}`}${floor ? ' (floor)' : ''}`;

export function gateTable(rows: readonly RowView[], most: number): string[] {
  const lines = rows
    .slice(0, most)
    .map(
      (row) =>
        `| ${[nameOf(row), row.outcome, String(row.n ?? ''), observedIn(row), requiredIn(row)].map(escapeMarkdown).join(' | ')} |`,
    );
  const rest = rows.length > most ? ['', `${rows.length - most} more rows are in the record.`] : [];
  return rows.length === 0
    ? []
    : ['| Gate | Outcome | n | Observed | Required |', '|---|---|---|---|---|', ...lines, ...rest, ''];
}

export function findingList(findings: readonly Finding[], most: number): string[] {
  const lines = findings
    .slice(0, most)
    .map(({ outcome, message, remedy }) => `- **${outcome}** ${escapeMarkdown(message)} ${escapeMarkdown(remedy)}`);
  return findings.length === 0
    ? []
    : [...lines, ...(findings.length > most ? [`- ${findings.length - most} more are in the record.`] : []), ''];
}

/** A block that no line of its own can end. */
function fenced(lines: readonly string[], language: string): string[] {
  const fence = '`'.repeat(
    Math.max(2, ...lines.flatMap((line) => line.match(/`+/g) ?? []).map(({ length }) => length)) + 1,
  );
  return lines.length > 0 ? [fence + language, ...lines, fence, ''] : [];
}

function sectionMarkdown({ title, entries, command }: ReviewSection): string[] {
  const blocks = entries.flatMap(({ text, points = [], diff = [] }) => [
    escapeMarkdown(text),
    '',
    ...(points.length > 0
      ? [...points.map((point) => `- ${escapeMarkdown(point).replace(/^(\s*\d*)([-+.)])/, '$1\\$2')}`), '']
      : []),
    ...fenced(diff, 'diff'),
  ]);
  return [`### ${title}`, '', ...blocks, ...fenced(command ? [command] : [], 'sh')];
}

export function evaluationMarkdown(review: EvaluationReview): string {
  const { digest, body } = review;
  return [
    `## Gatewright: ${body.decision}`,
    '',
    escapeMarkdown(reasonFor(body)),
    '',
    ...sectionsFor(review).flatMap(sectionMarkdown),
    '### Gates',
    '',
    ...gateTable(rowsOf(body), 200),
    `- Provenance: ${body.provenance}${body.preregistered ? ', preregistered' : ''}`,
    ...body.notApplicable.map(({ id }) => `- Not applicable: ${escapeMarkdown(id)}`),
    ...body.approvals.map(
      (approval) => `- Approval \`${approval.digest}\` ${escapeMarkdown(describeApproval(approval))}`,
    ),
    `- Source \`${body.context.sourceState}\``,
    `- Verify: \`gatewright verify ${digest}\``,
    '',
  ].join('\n');
}
