import { sortedSet } from '../core/order.js';
import { strongestOf } from '../policy/intent.js';
import { worstFirst } from '../verdict/advice.js';
import { rowsOf } from '../verdict/rows.js';
import type { ReleaseView } from '../workflows/release/summarize-release.js';
import { escapeMarkdown, findingList, gateTable } from './markdown.js';

/** For a pull request. The command comes first, so that no shortening can lose it. */
export function releaseMarkdown({ record: { digest, body }, path, evaluations, qualification }: ReleaseView): string {
  const approvals = [...body.approvals, ...evaluations.flatMap((evaluation) => evaluation.approvals)];
  return [
    `## Gatewright: ${body.decision}`,
    '',
    `Verify with \`gatewright verify ${path ?? digest}\``,
    '',
    ...findingList(body.blockers, 8),
    ...gateTable(evaluations.flatMap(rowsOf).sort(worstFirst), 12),
    ...(qualification
      ? [`- Qualification: ${qualification.gates.map(({ id, status }) => `${id} ${status}`).join(', ')}`]
      : []),
    `- Intent: ${strongestOf(evaluations.map(({ intent }) => intent)) ?? 'not stated'}`,
    `- Provenance: ${sortedSet(evaluations.map(({ provenance }) => provenance)).join(', ') || 'none'}`,
    `- Commit \`${body.context.head ?? 'none'}\`, source \`${body.context.sourceState}\``,
    ...body.components.slice(0, 8).map((part) => `- ${part.kind} ${part.decision} \`${part.digest}\``),
    ...approvals
      .slice(0, 4)
      .map((approval) => `- Approved by ${escapeMarkdown(approval.keyId)} \`${approval.digest}\``),
    '',
  ].join('\n');
}
