import * as z from 'zod';
import { byFlag, EXITS } from '../src/core/exits.js';
import { defineWorkspaceTool, document, texts } from './definition/define.js';

export const validateDocument = defineWorkspaceTool({
  name: 'validate_document',
  title: 'Validate a document',
  description: 'Check a policy, gate pack, binding, report or plan, and list its problems. Use it after editing one.',
  input: z.strictObject({
    document: document('A path, a digest or JSON.'),
  }),
  output: z.looseObject({ valid: z.boolean(), kind: z.string(), problems: texts, warnings: texts }),
  effect: 'reads',
  cli: {
    command: 'validate',
    positional: 'document',
    example: 'gatewright validate gatewright.yaml',
    exit: byFlag('valid', EXITS.refused),
  },
  run: async (args, call) =>
    (await import('../src/workflows/discover/validate-document.js')).validateDocument(args, call),
});
