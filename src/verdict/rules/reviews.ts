import type { Matcher } from '../../core/globs.js';
import type { Policy } from '../../policy/policy.js';
import { listsReviewer } from '../../policy/policy.js';
import type { Grant } from '../finding.js';
import { GUARDED_CODES } from './guarded-paths.js';

/** One review of a pull request, as its host lists it. */
export interface Review {
  login: string;
  isBot: boolean;
  state: string;
  commit: string | undefined;
}

export interface PullRequest {
  author: string;
  /** The commit that is proposed. */
  head: string;
  /** Oldest first. */
  reviews: Review[];
}

/** The listed people, but for the author, whose last word is an approval. A comment changes nobody's mind. */
export function approvingReviews({ author, reviews }: PullRequest, policy: Policy): Review[] {
  const decisive = reviews.filter(({ state }) => !/^(commented|pending)$/i.test(state));
  const last = new Map(decisive.map((review) => [review.login.toLowerCase(), review]));
  last.delete(author.toLowerCase());
  return [...last.values()].filter(
    ({ login, isBot, state }) => /^approved$/i.test(state) && !isBot && listsReviewer(policy, login),
  );
}

/** How the reviewed commit stands to the one that is judged. */
export interface ReviewedContent {
  /** The paths that the pull request has changed again since the review. */
  changedSince: readonly string[];
  /** A path's content in the commit that is checked out. */
  committed(path: string): string | undefined;
  isTestFile: Matcher;
}

const PROSE = /\.(md|rst|adoc)$|(^|\/)(README|CHANGELOG|CHANGES|LICEN[CS]E)(\.txt)?$/i;

/** A review covers a file while that file is as it saw it, and a change of behaviour while all but prose is. */
export function reviewCovers(
  { code, name, version = '' }: Grant,
  { changedSince, committed, isTestFile }: ReviewedContent,
): boolean {
  if (GUARDED_CODES.some((guarded) => guarded === code))
    return !changedSince.includes(name) && version.endsWith(` -> ${committed(name) ?? 'absent'}`);
  return changedSince.every((path) => PROSE.test(path) && !isTestFile(path));
}
