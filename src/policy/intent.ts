import { own } from '../core/json.js';

/** From the one that asks least of a change to the one that asks most. */
export const INTENTS = ['refactor', 'fix', 'feature'] as const;
export type Intent = (typeof INTENTS)[number];

export const strongestOf = (intents: readonly (Intent | undefined)[]): Intent | undefined =>
  INTENTS.findLast((intent) => intents.includes(intent));

const COMMIT_TYPES: Record<string, Intent> = { feat: 'feature', fix: 'fix', refactor: 'refactor', perf: 'refactor' };
/** A fix to one of these is no change to behaviour that a test could show. */
const UNTESTABLE_SCOPES = /^(docs?|readme|ci|deps|deps-dev|types?|typings?|build|lint|release)$/i;

/** The intent that a Conventional Commit subject states. */
export function intentOfSubject(subject: string): Intent | undefined {
  const [, type = '', scope = ''] = /^(\w+)(?:\(([^)]*)\))?!?: /.exec(subject) ?? [];
  const intent = own(COMMIT_TYPES, type.toLowerCase());
  return intent && UNTESTABLE_SCOPES.test(scope) ? 'refactor' : intent;
}

/** Unless the policy says `optional` or `required`, every change has an intent, whether or not anyone states one. */
export const derivesIntent = ({ intent }: { intent?: string | undefined }): boolean =>
  intent === undefined || intent === 'commits';
