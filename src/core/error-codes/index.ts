import { CALL_ERRORS } from './calls.js';
import { CHECK_ERRORS } from './checks.js';
import { EVIDENCE_ERRORS } from './evidence.js';
import { PACKAGE_ERRORS } from './packages.js';
import { PACK_ERRORS } from './packs.js';
import { POLICY_ERRORS } from './policy.js';
import { RECORD_ERRORS } from './records.js';

/**
 * Every code of a refusal or a failed verification, by the heading that docs/codes.md gives it. A released code keeps its
 * meaning. The program itself needs only the type, so none of this text is in the build.
 */
export const ERROR_CODES = {
  'Calls and files': CALL_ERRORS,
  'The policy and its commands': POLICY_ERRORS,
  'Packs, bindings and providers': PACK_ERRORS,
  'Evidence and statistics': EVIDENCE_ERRORS,
  'Records, keys and the store': RECORD_ERRORS,
  'Execution packages': PACKAGE_ERRORS,
  'Audits, replays and qualification': CHECK_ERRORS,
} satisfies Record<string, Record<string, { cause: string; remedy: string }>>;

type Headings = typeof ERROR_CODES;
export type ErrorCode = { [Heading in keyof Headings]: keyof Headings[Heading] }[keyof Headings];
