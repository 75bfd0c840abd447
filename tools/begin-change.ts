import * as z from 'zod';
import { alwaysOk } from '../src/core/exits.js';
import { defineWorkspaceTool } from './definition/define.js';

export const beginChange = defineWorkspaceTool({
  name: 'begin_change',
  title: 'Begin a change',
  description:
    'Snapshot the workspace, ignored files too, before an edit. Give the worker its instruction, and audit_change its base.',
  input: z.strictObject({}),
  output: z.looseObject({ base: z.string(), files: z.number() }),
  effect: 'records',
  cli: { command: 'change begin', example: 'gatewright change begin', exit: alwaysOk },
  run: async (_, call) => (await import('../src/workflows/audit/snapshots.js')).beginChange(call),
});
