import * as z from 'zod';
import { EXITS } from '../src/core/exits.js';
import { agent, defineWorkspaceTool, document, exportFlag, names, rows, texts } from './definition/define.js';

export const buildExecutionPackage = defineWorkspaceTool({
  name: 'build_execution_package',
  title: 'Hand work on',
  description:
    'Seal a plan and its progress for the next agent. A task is complete only with a PROMOTE report in which its tests passed, and one fails on the old code.',
  input: z.strictObject({
    plan: document(
      'A path, or JSON: {featureId, requirements: [{requirementId, acceptanceCriteria}], tasks: [{taskId, requirementIds, dependsOn, tests: [globs of test names], doneCriteria, notes, run, packs}], completed: [{taskId, report}]}.',
    ).optional(),
    from: document('A package to continue. Its finished tasks need no relisting.').optional(),
    join: names.optional().describe('Other forks, once merged.'),
    agent,
    export: exportFlag,
  }),
  output: z.looseObject({
    package: z.string().optional(),
    uri: z.string().optional(),
    pending: z.boolean().optional(),
    path: z.string().optional(),
    pendingTasks: rows,
    warnings: texts,
  }),
  effect: 'runs',
  cli: {
    command: 'package build',
    positional: 'plan',
    example: 'gatewright package build plan.yaml --export',
    exit: ({ needsHuman }) => (needsHuman ? EXITS.held : EXITS.ok),
  },
  run: async (args, call) => (await import('../src/workflows/hand-off/build-package.js')).buildPackage(args, call),
});
