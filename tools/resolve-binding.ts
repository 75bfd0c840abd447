import * as z from 'zod';
import { alwaysOk } from '../src/core/exits.js';
import { decision, defineWorkspaceTool, document, names, parameters, rows, texts } from './definition/define.js';

export const resolveBinding = defineWorkspaceTool({
  name: 'resolve_binding',
  title: 'Freeze a binding',
  description:
    'Preregister: freeze packs, parameters and slices before any results are read, then pass the digest to evaluate_gates. The floors are added, and a value below one is refused.',
  input: z.strictObject({
    packs: names.optional().describe('Pack ids.'),
    parameters: parameters.optional().describe('Rates are in basis points: 9000 is 90%.'),
    slices: names.optional().describe('Every slice that the data will have.'),
    ceiling: decision.optional().describe('The best decision allowed.'),
    holdout: names.optional().describe('Held-out files to pin. Changing one rolls back.'),
    id: z.string().min(1).max(200).optional().describe('A name for the study.'),
    binding: document('Or a whole GateBinding.').optional(),
  }),
  output: z.looseObject({ binding: z.string(), uri: z.string(), gates: rows, floors: texts, warnings: texts }),
  effect: 'records',
  cli: {
    command: 'bind',
    example: 'gatewright bind --pack core:evals/pass-rate --param minPassRateBps=9500 --holdout evals/gold.jsonl',
    exit: alwaysOk,
  },
  run: async (args, call) => (await import('../src/workflows/evaluate/resolve-binding.js')).resolveBinding(args, call),
});
