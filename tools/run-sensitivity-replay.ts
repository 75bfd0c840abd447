import * as z from 'zod';
import { EXITS } from '../src/core/exits.js';
import { own } from '../src/core/json.js';
import { defineWorkspaceTool, document, names, parameters, rows } from './definition/define.js';

const STATUS_EXITS = { completed: EXITS.ok, rejected: EXITS.refused };

export const runSensitivityReplay = defineWorkspaceTool({
  name: 'run_sensitivity_replay',
  title: 'Replay a decision',
  description:
    "Show how close a decision was. With report alone, each gate's margin; with variants, the decision under other parameters or without some slices. With plan, replay a ruleset decision. It authorises nothing.",
  input: z.strictObject({
    report: document('An evaluation or a release.').optional(),
    corpus: names.optional().describe('Or many evaluations, or "all": which would change.'),
    variants: z
      .array(
        z.strictObject({
          id: z.string().min(1).max(160),
          parameters: parameters.optional(),
          withoutSlices: names.optional(),
        }),
      )
      .max(128)
      .optional()
      .describe('What to try.'),
    plan: document(
      'A SensitivityPlan, or just {analysisKind: policy-replay or input-reevaluation, variants: [{id, changes: [{path, value}]}]}.',
    ).optional(),
    ruleset: document('The DecisionRuleset, for a plan.').optional(),
    binding: document('The DecisionBinding.').optional(),
    result: document('The stored RulesetResult.').optional(),
    input: document('The input that was decided.').optional(),
  }),
  output: z.looseObject({ status: z.string(), rows, actionAuthorization: z.string(), semantics: z.string() }),
  effect: 'runs',
  cli: {
    command: 'replay',
    positional: 'report',
    example: 'gatewright replay sha256:3f… --variant \'{"id":"stricter","parameters":{"minPassRateBps":9500}}\'',
    exit: ({ status }) => own(STATUS_EXITS, String(status)) ?? EXITS.held,
  },
  run: async (args, call) => (await import('../src/workflows/replay/replay.js')).replay(args, call),
});
