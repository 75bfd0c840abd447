import * as z from 'zod';
import { byFlag } from '../src/core/exits.js';
import { defineWorkspaceTool, document, exportFlag, name, names, rows } from './definition/define.js';

export const auditChange = defineWorkspaceTool({
  name: 'audit_change',
  title: 'Audit a change',
  description:
    'Check that what you say you changed is exactly what changed, and that the verifiers pass without changing anything. Acceptance needs a verifier in run.',
  input: z.strictObject({
    base: name.describe('From begin_change, or a full commit id.'),
    claim: document('JSON or a path: {files_changed: [{path, change: created, modified or deleted}]}.'),
    only: names.optional().describe('Globs that every change must match; * also matches /.'),
    expectEdits: z.boolean().optional().describe('Reject a claim of no change.'),
    run: names.optional().describe('Policy commands to run as verifiers.'),
    export: exportFlag,
  }),
  output: z.looseObject({
    accepted: z.boolean(),
    exitCode: z.number().optional(),
    audit: z.string().optional(),
    pending: z.boolean().optional(),
    findings: rows,
  }),
  effect: 'runs',
  cli: {
    command: 'change audit',
    example:
      'gatewright change audit --base sha256:3f… --claim \'{"files_changed":[{"path":"src/a.ts","change":"modified"}]}\' --run test',
    exit: byFlag('accepted'),
  },
  run: async (args, call) => (await import('../src/workflows/audit/audit-change.js')).auditChange(args, call),
});
