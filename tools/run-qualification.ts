import * as z from 'zod';
import { byDecision } from '../src/core/exits.js';
import { decision, defineWorkspaceTool, document, exportFlag, name, rows, texts } from './definition/define.js';

export const runQualification = defineWorkspaceTool({
  name: 'run_qualification',
  title: 'Run a qualification',
  description:
    "Run a qualification plan from the policy and derive gates G0 to G6 from what the cases did. G6 needs a person's approval of an earlier run's outcomes.",
  input: z.strictObject({
    plan: name.describe('The name of a plan in the policy.'),
    review: document('The approval from `gatewright approve`.').optional(),
    export: exportFlag,
  }),
  output: z.looseObject({
    decision,
    qualification: z.string().optional(),
    pending: z.boolean().optional(),
    gates: rows,
    next: texts,
  }),
  effect: 'runs',
  cli: { command: 'qualify', positional: 'plan', example: 'gatewright qualify release', exit: byDecision },
  run: async (args, call) =>
    (await import('../src/workflows/qualify/run-qualification.js')).runQualification(args, call),
});
