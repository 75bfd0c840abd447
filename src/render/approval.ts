import { label } from '../core/text.js';
import type { ApprovalRequest } from '../workflows/approve/approve.js';

/** What a person is asked to accept, one thing a line. */
export function describeRequest({ message, grants, lines }: ApprovalRequest): string {
  const exact = grants.map(
    ({ code, name, version }) => `${label(code)}: ${label(name, 1_000)}${version ? `  (${label(version, 200)})` : ''}`,
  );
  return `${label(message, 20_000)}\n${(lines ?? exact).map((line) => `  ${line}\n`).join('')}`;
}
