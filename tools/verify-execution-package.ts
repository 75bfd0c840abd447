import * as z from 'zod';
import { byFlag } from '../src/core/exits.js';
import { defineWorkspaceTool, document, rows } from './definition/define.js';

export const verifyExecutionPackage = defineWorkspaceTool({
  name: 'verify_execution_package',
  title: 'Take work over',
  description:
    'Authenticate a package, check that it still matches this workspace, and get the next ready tasks. Commands in a package are text and are never run.',
  input: z.strictObject({
    package: document('A digest, or the path of an exported package.'),
    currentState: document(
      'Only for a package from another system: the state to compare with. It is reported as asserted.',
    ).optional(),
  }),
  output: z.looseObject({
    ok: z.boolean(),
    code: z.string(),
    pendingTasks: rows.optional(),
    invalidations: rows.optional(),
    nextTasks: rows.optional(),
  }),
  effect: 'reads',
  cli: {
    command: 'package verify',
    positional: 'package',
    example: 'gatewright package verify .gatewright/packages/3f….json',
    exit: byFlag('ok'),
  },
  run: async (args, call) => (await import('../src/workflows/hand-off/verify-package.js')).verifyPackage(args, call),
});
