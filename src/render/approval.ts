import { label, quote } from '../core/text.js';
import type { ApprovalRequest } from '../workflows/discover/requests.js';
import type { EvaluationReview } from '../workflows/discover/review-evaluation.js';
import { newsSection } from './review.js';

/** What a person is asked to accept, one thing a line. */
export function describeRequest({ message, grants, lines, diff = [] }: ApprovalRequest): string {
  const exact = grants.map(
    ({ code, name, version }) => `${label(code)}: ${label(name, 1_000)}${version ? `  (${label(version, 200)})` : ''}`,
  );
  return `${label(message, 20_000)}\n${[...(lines ?? exact), ...diff].map((line) => `  ${line}\n`).join('')}`;
}

/** What a person should know before they are asked. */
export function describeNews(review: EvaluationReview): string {
  const { change, decision } = review.body;
  const entries = newsSection(review).entries.map(
    ({ text, points = [], diff = [] }) =>
      `${label(text, 1_000)}\n${[...points, ...diff].map((line) => `  ${label(line, 1_200)}\n`).join('')}`,
  );
  return `${decision}${change?.branch ? ` on the branch ${quote(change.branch)}` : ''}.\n${entries.join('')}`;
}
