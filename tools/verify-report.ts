import * as z from 'zod';
import { byDecision, EXITS } from '../src/core/exits.js';
import { decision, defineWorkspaceTool, document } from './definition/define.js';

export const verifyReport = defineWorkspaceTool({
  name: 'verify_report',
  title: 'Verify a record',
  description:
    "Check a signed record: whether it is genuine, met the policy of its time, meets today's, and is for this source (current). ok does not mean PROMOTE.",
  input: z.strictObject({
    report: document('A digest or a path. Default: the latest.').optional(),
    allowLegacyDigest: z.boolean().optional().describe('For a version 1 qualification release record.'),
  }),
  output: z.looseObject({ ok: z.boolean(), code: z.string(), decision: decision.optional(), current: z.boolean() }),
  effect: 'reads',
  cli: {
    command: 'verify',
    positional: 'report',
    anyPath: true,
    example: 'gatewright verify .gatewright/evaluations/3f….json',
    exit: (result) => (result.ok ? byDecision(result) : EXITS.held),
  },
  run: async (args, call) =>
    (await import('../src/workflows/verify/verify-report.js')).verifyReport(
      { ...args, report: args.report ?? 'latest' },
      call,
    ),
});
