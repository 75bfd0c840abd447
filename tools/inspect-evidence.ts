import * as z from 'zod';
import { alwaysOk } from '../src/core/exits.js';
import { columns, defineWorkspaceTool, names, rows, texts } from './definition/define.js';

export const inspectEvidence = defineWorkspaceTool({
  name: 'inspect_evidence',
  title: 'Inspect result files',
  description:
    'Count what result files hold and name the packs that fit, without a verdict. To preregister, call resolve_binding first.',
  input: z.strictObject({
    evidence: names.min(1).describe('Paths or globs in the workspace.'),
    columns,
  }),
  output: z.looseObject({ files: rows, slices: texts, packs: texts, warnings: texts }),
  effect: 'reads',
  cli: {
    command: 'inspect',
    positional: 'evidence',
    example: "gatewright inspect reports/junit.xml 'out/*.jsonl'",
    exit: alwaysOk,
  },
  run: async (args, call) =>
    (await import('../src/workflows/discover/inspect-evidence.js')).inspectEvidence(args, call),
});
