import { label } from '../core/text.js';
import { reasonFor } from '../verdict/next-steps.js';
import type { EvaluationReview } from '../workflows/discover/review-evaluation.js';
import { GATE_HEAD, gatesInWords } from './gate-words.js';
import type { Page, Section, Table } from './page.js';
import { isFilled, tableOf } from './page.js';
import { describeApproval, sectionsFor } from './review.js';

/** Keeps text from becoming markup, a link or a mention. The word joiner breaks the links that need no markup. */
export function escapeMarkdown(text: string): string {
  return label(text, 1_200)
    .replace(/[\\`*_[\]<>|~&!#$]/g, '\\$&')
    .replace(/@|:(?=\/\/)|www(?=\.)|\\#(?=\d)/gi, '$&\u2060');
}

const MOST_ROWS = 200;

/** A block that no line of its own can end. */
function fenced(lines: readonly string[], language: string): string[] {
  const fence = '`'.repeat(
    Math.max(2, ...lines.flatMap((line) => line.match(/`+/g) ?? []).map(({ length }) => length)) + 1,
  );
  return lines.length > 0 ? [fence + language, ...lines, fence, ''] : [];
}

const leftOut = (count: number): string[] => (count > 0 ? [`${count} more are in the record.`, ''] : []);

function tableMarkdown({ head, rows }: Table, most: number): string[] {
  const line = (cells: readonly string[]) => `| ${cells.map(escapeMarkdown).join(' | ')} |`;
  return [
    line(head),
    `|${'---|'.repeat(head.length)}`,
    ...rows.slice(0, most).map(line),
    '',
    ...leftOut(rows.length - most),
  ];
}

/** Text that starts a line must not start a list either. */
const paragraph = (text: string) => escapeMarkdown(text).replace(/^(\s*\d*)([-+.)])/, '$1\\$2');

function sectionMarkdown({ title, entries, table, command }: Section, most = MOST_ROWS): string[] {
  const blocks = entries
    .slice(0, most)
    .flatMap(({ text, points = [], diff = [] }) => [
      paragraph(text),
      '',
      ...(points.length > 0 ? [...points.map((point) => `- ${paragraph(point)}`), ''] : []),
      ...fenced(diff, 'diff'),
    ]);
  return [
    `### ${title}`,
    '',
    ...blocks,
    ...leftOut(entries.length - most),
    ...(table ? tableMarkdown(table, most) : []),
    ...fenced(command ? [command] : [], 'sh'),
  ];
}

/** The command to verify comes early, so that no shortening can lose it. */
export function pageMarkdown({ decision, title, lead, facts, verify, sections }: Page, most = MOST_ROWS): string {
  return [
    `## Gatewright${decision ? `: ${decision}` : ''}`,
    '',
    `**${escapeMarkdown(title).trim()}**`,
    '',
    paragraph(lead),
    '',
    ...facts.flatMap(([name, value]) => (value ? [`- ${name}: ${escapeMarkdown(value)}`] : [])),
    '',
    `To verify it, run \`${verify.command}\` ${verify.note}`,
    '',
    ...sections.filter(isFilled).flatMap((section) => sectionMarkdown(section, most)),
  ].join('\n');
}

const REPLY_BYTES = 5_000;

/** As much of a page as a tool's reply has room for. */
export function shortMarkdown(page: Page): string {
  const whole = pageMarkdown(page);
  const fits = (text: string) => Buffer.byteLength(text) <= REPLY_BYTES;
  if (fits(whole)) return whole;
  const shorter = [12, 6, 3].map((most) => pageMarkdown(page, most)).find(fits) ?? pageMarkdown(page, 1);
  return `${shorter}\n\`gatewright report DIGEST --format markdown\` prints all of it.\n`;
}

export function evaluationMarkdown(review: EvaluationReview): string {
  const { digest, body } = review;
  return [
    `## Gatewright: ${body.decision}`,
    '',
    escapeMarkdown(reasonFor(body)),
    '',
    ...[...sectionsFor(review), { title: 'Gates', entries: [], table: tableOf(GATE_HEAD, gatesInWords(body)) }].flatMap(
      (section) => sectionMarkdown(section),
    ),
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
