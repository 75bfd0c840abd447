import * as z from 'zod';
import { alwaysOk } from '../src/core/exits.js';
import { defineWorkspaceTool, document, name, rows } from './definition/define.js';

export const readReport = defineWorkspaceTool({
  name: 'read_report',
  title: 'Read a report',
  description: 'Page through the lists of any stored record, when a result was cut short.',
  input: z.strictObject({
    report: document("A digest or a path. Default: this branch's latest verdict.").optional(),
    section: name
      .optional()
      .describe('For an evaluation: gates (default), findings, items (failures in full), trials or evidence.'),
    status: z.enum(['pass', 'fail', 'insufficient']).optional().describe('Only rows with this status.'),
    offset: z.int().min(0).optional().describe('nextOffset of the page before.'),
  }),
  output: z.looseObject({
    report: z.string(),
    kind: z.string(),
    rows,
    total: z.number(),
    nextOffset: z.number().optional(),
  }),
  effect: 'reads',
  cli: {
    command: 'report',
    positional: 'report',
    anyPath: true,
    example: 'gatewright report sha256:3f… --format html > report.html',
    exit: alwaysOk,
  },
  run: async (args, call) => (await import('../src/workflows/discover/read-report.js')).readReport(args, call),
});
