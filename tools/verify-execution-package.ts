import * as z from 'zod';
import { byFlag } from '../src/core/exits.js';
import { defineWorkspaceTool, document, name, rows } from './definition/define.js';

export const verifyExecutionPackage = defineWorkspaceTool({
  name: 'verify_execution_package',
  title: 'Take work over',
  description:
    'Take work over: check that a package is genuine and matches this workspace, and get its next tasks and terms. Its commands are never run.',
  input: z.strictObject({
    package: document('A digest, or the path of an exported package.').optional(),
    featureId: name.optional().describe('Or take the newest package of this feature.'),
    currentState: document('The state to compare with, for a package from another system.').optional(),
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
    anyPath: true,
    example: 'gatewright package verify .gatewright/packages/3f….json',
    exit: byFlag('ok'),
  },
  run: async (args, call) => (await import('../src/workflows/hand-off/verify-package.js')).verifyPackage(args, call),
});
