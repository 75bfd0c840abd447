import * as z from 'zod';
import { byDecision } from '../src/core/exits.js';
import { INTENTS } from '../src/policy/intent.js';
import {
  columns,
  decision,
  defineWorkspaceTool,
  document,
  exportFlag,
  names,
  parameters,
  rows,
  texts,
} from './definition/define.js';

export const evaluateGates = defineWorkspaceTool({
  name: 'evaluate_gates',
  title: 'Get a verdict',
  description:
    'Get PROMOTE, HOLD or ROLLBACK for the current change. Call it before saying that work is done. The policy\'s floors always apply; if the policy names its evidence, give only "intent". "next" says what would change the decision. With needsHuman, stop and ask a person. With pending, make the same call again.',
  input: z.strictObject({
    intent: z
      .enum(INTENTS)
      .optional()
      .describe('A fix or feature needs a test that fails without it; docs are a refactor. Default: derived.'),
    reason: z
      .string()
      .max(400)
      .optional()
      .describe('Why, in a sentence, for a person who is asked. It decides nothing.'),
    packs: names.optional().describe('Packs beyond the floors, such as core:evals/pass-rate.'),
    parameters: parameters.optional().describe('Rates are in basis points: 9000 is 90%.'),
    binding: document('A digest from resolve_binding, in place of packs and parameters.').optional(),
    evidence: names.optional().describe('Result files or globs, from after the change.'),
    baseline: names.optional().describe('Result files from before the change.'),
    run: names.optional().describe('Policy commands to run; their outputs are the evidence.'),
    columns,
    metrics: document('A metrics document in place of files. It never promotes.').optional(),
    export: exportFlag,
  }),
  output: z.looseObject({
    decision,
    report: z.string().optional(),
    uri: z.string().optional(),
    binding: z.string().optional(),
    provenance: z.string().optional(),
    needsHuman: z.boolean(),
    pending: z.boolean().optional(),
    counts: z.looseObject({}),
    gates: rows,
    intent: z.string().optional(),
    failures: rows.optional(),
    path: z.string().optional(),
    next: texts,
    warnings: texts,
  }),
  effect: 'runs',
  cli: {
    command: 'evaluate',
    example: 'gatewright evaluate --pack core:evals/pass-rate --evidence out/evals.jsonl --param minPassRateBps=9500',
    exit: byDecision,
  },
  run: async (args, call) =>
    (await import('../src/workflows/evaluate/evaluate-gates.js')).evaluateWorkspace(args, call),
});
