import { label } from '../core/text.js';
import type { SignedRecord } from '../integrity/signed-record.js';
import { percent } from '../verdict/advice.js';
import type { Evaluation } from '../verdict/evaluation.js';
import type { Finding } from '../verdict/finding.js';
import { type RowView, rowsOf } from '../verdict/rows.js';

/** Keeps text from becoming markup, a link or a mention. The word joiner breaks the links that need no markup. */
export function escapeMarkdown(text: string): string {
  return label(text, 1_200)
    .replace(/[\\`*_[\]<>|~&!#$]/g, '\\$&')
    .replace(/@|:(?=\/\/)|www(?=\.)|\\#(?=\d)/gi, '$&\u2060');
}

export const isInterval = (row: RowView): boolean => row.lowerBps !== undefined;

export function observedIn(row: RowView): string {
  const { lowerBps = 0, upperBps = 0, estimateBps = 0 } = row;
  if (isInterval(row)) return `${percent(estimateBps)} (${percent(lowerBps)} to ${percent(upperBps)})`;
  return String(row.value ?? row.events ?? row.reason);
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

export function evaluationMarkdown({ digest, body }: SignedRecord<Evaluation>): string {
  const approvals = body.approvals.map(({ digest, keyId }) => `- Approval \`${digest}\` by ${escapeMarkdown(keyId)}`);
  return [
    `## Gatewright: ${body.decision}`,
    '',
    ...findingList(body.findings, 50),
    ...gateTable(rowsOf(body), 200),
    `- Intent: ${body.intent ?? 'not stated'}`,
    `- Provenance: ${body.provenance}${body.preregistered ? ', preregistered' : ''}`,
    ...body.notApplicable.map(({ id }) => `- Not applicable: ${escapeMarkdown(id)}`),
    ...approvals,
    `- Source \`${body.context.sourceState}\``,
    `- Verify: \`gatewright verify ${digest}\``,
    '',
  ].join('\n');
}
