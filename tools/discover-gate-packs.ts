import * as z from 'zod';
import { alwaysOk } from '../src/core/exits.js';
import { defineWorkspaceTool, name, rows, texts } from './definition/define.js';

export const discoverGatePacks = defineWorkspaceTool({
  name: 'discover_gate_packs',
  title: 'Find gate packs',
  description:
    "List the gate packs, marking the policy's floors, or find one from plain words. With id, show its gates, parameters and digests.",
  input: z.strictObject({
    query: z.string().max(1000).optional().describe('Plain words, such as "did my change break tests".'),
    id: name.optional().describe('A pack id or short name.'),
    namespace: name.optional().describe('core, aiwg, project, framework, addon or extension.'),
    rule: name.optional().describe('A rule: list the packs that its enforcedBy names. Or "all".'),
    offset: z.int().min(0).optional().describe('nextOffset of the page before.'),
  }),
  output: z.looseObject({
    packs: rows,
    total: z.number(),
    nextOffset: z.number().optional(),
    unresolved: texts.optional(),
    problems: rows.optional(),
    warnings: texts,
  }),
  effect: 'reads',
  cli: {
    command: 'packs',
    positional: 'query',
    bare: { rule: 'all' },
    example: 'gatewright packs "did my change break tests"',
    exit: alwaysOk,
  },
  run: async (args, call) => (await import('../src/workflows/discover/discover-packs.js')).discoverPacks(args, call),
});
