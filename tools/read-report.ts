import * as z from 'zod';
import { alwaysOk } from '../src/core/exits.js';
import { defineWorkspaceTool, document, name, rows } from './definition/define.js';

export const readReport = defineWorkspaceTool({
  name: 'read_report',
  title: 'Read a report',
  description:
    "Page through a stored record when a result was cut short: an evaluation's gate rows, findings and item names, or the lists of an audit, package, replay, qualification or release.",
  input: z.strictObject({
    report: document(
      "A digest, or the path of an exported record. By default, this branch's latest verdict.",
    ).optional(),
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
