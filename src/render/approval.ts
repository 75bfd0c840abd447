import { label } from '../core/text.js';
import type { ApprovalRequest } from '../workflows/approve/requests.js';

/** What a person is asked to accept, one thing a line. */
export function describeRequest({ message, grants, lines, diff = [] }: ApprovalRequest): string {
  const exact = grants.map(
    ({ code, name, version }) => `${label(code)}: ${label(name, 1_000)}${version ? `  (${label(version, 200)})` : ''}`,
  );
  return `${label(message, 20_000)}\n${[...(lines ?? exact), ...diff].map((line) => `  ${line}\n`).join('')}`;
}
