import * as z from 'zod';
import { byFlag } from '../src/core/exits.js';
import { agent, defineWorkspaceTool, document, name, rows } from './definition/define.js';

export const verifyExecutionPackage = defineWorkspaceTool({
  name: 'verify_execution_package',
  title: 'Take work over',
  description:
    'Take work over: check a package against this workspace, and claim its next free task. Its commands are never run.',
  input: z.strictObject({
    package: document('A digest, or the path of an exported package.').optional(),
    featureId: name.optional().describe('Or the feature.'),
    look: z.boolean().optional().describe('Claim nothing.'),
    agent,
    currentState: document('The state to compare with, for a package from another system.').optional(),
  }),
  output: z.looseObject({
    ok: z.boolean(),
    code: z.string(),
    pendingTasks: rows.optional(),
    invalidations: rows.optional(),
    nextTasks: rows.optional(),
  }),
  effect: 'records',
  cli: {
    command: 'package verify',
    positional: 'package',
    anyPath: true,
    example: 'gatewright package verify .gatewright/packages/3f….json',
    exit: byFlag('ok'),
  },
  run: async (args, call) => (await import('../src/workflows/hand-off/verify-package.js')).verifyPackage(args, call),
});
