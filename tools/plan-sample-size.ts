import * as z from 'zod';
import { alwaysOk } from '../src/core/exits.js';
import { defineTool } from './definition/define.js';

export const planSampleSize = defineTool({
  name: 'plan_sample_size',
  title: 'Plan a sample size',
  description:
    'How many eval items a gate needs to pass with 80% power. Give thresholdBps and expectedBps for a pass rate, or marginBps and discordantBps for a comparison with a baseline.',
  input: z.strictObject({
    thresholdBps: z.number().min(0).max(10_000).optional().describe('The pass rate to show: 9000 is 90%.'),
    expectedBps: z.number().min(0).max(10_000).optional().describe('The true pass rate that you expect.'),
    marginBps: z.int().min(-9_999).max(0).optional().describe('The drop to tolerate, such as -250.'),
    discordantBps: z
      .number()
      .min(0)
      .max(10_000)
      .optional()
      .describe('The share of items expected to differ from the baseline.'),
    differenceBps: z.number().min(-10_000).max(10_000).optional().describe('The true gain expected. Default 0.'),
    levelBps: z.int().min(5001).max(9998).optional().describe('Default 9500.'),
    method: z
      .enum(['gaffke', 'mixture'])
      .optional()
      .describe('gaffke: for mean-score. mixture: for retries: sequential.'),
    attempt: z.int().min(1).max(1000).optional().describe('Plan for this attempt under spend-alpha.'),
  }),
  output: z.looseObject({ n: z.number(), powerBps: z.number(), levelBps: z.number() }),
  effect: 'reads',
  cli: { command: 'plan', example: 'gatewright plan --threshold-bps 9000 --expected-bps 9700', exit: alwaysOk },
  run: async (args, call) => (await import('../src/workflows/evaluate/plan-sample-size.js')).planSampleSize(args, call),
});
