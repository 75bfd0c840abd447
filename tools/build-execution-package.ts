import * as z from 'zod';
import { alwaysOk } from '../src/core/exits.js';
import { defineWorkspaceTool, document, exportFlag, rows, texts } from './definition/define.js';

export const buildExecutionPackage = defineWorkspaceTool({
  name: 'build_execution_package',
  title: 'Hand work on',
  description:
    'Seal a plan and its progress into a signed package for another agent. A task is complete only with a PROMOTE report for the current source.',
  input: z.strictObject({
    plan: document(
      'A path, or JSON: {featureId, requirements: [{requirementId, acceptanceCriteria}], tasks: [{taskId, requirementIds, dependsOn, verificationCommands, doneCriteria, notes, run, packs}], completed: [{taskId, report}]}.',
    ),
    from: document('An earlier package to continue. Its tasks and requirements carry over.').optional(),
    export: exportFlag,
  }),
  output: z.looseObject({
    package: z.string(),
    uri: z.string(),
    path: z.string().optional(),
    pendingTasks: rows,
    warnings: texts,
  }),
  effect: 'records',
  cli: {
    command: 'package build',
    positional: 'plan',
    example: 'gatewright package build plan.yaml --export',
    exit: alwaysOk,
  },
  run: async (args, call) => (await import('../src/workflows/hand-off/build-package.js')).buildPackage(args, call),
});
