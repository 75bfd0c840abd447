import * as z from 'zod';
import { outcomeSchema } from '../../src/core/schema.js';
import type { Tool } from '../../src/core/tool.js';
import { columnsSchema } from '../../src/packs/columns.js';
import type { Call } from '../../src/workspace/call.js';

export const defineTool = <Input extends z.ZodObject>(tool: Tool<Call, Input>): Tool<Call> => tool;

export const name = z.string().min(1).max(4096);
export const names = z.array(name).max(10_000);
export const parameters = z.record(z.string().max(400), z.number());
export const exportFlag = z.boolean().optional().describe('Also save it in .gatewright/.');
export const agent = name.optional().describe('Your name, in a shared checkout.');
export const columns = columnsSchema
  .optional()
  .describe('Unusual field names of eval rows. passAt: the score that passes. prompt, provider, filter: an arm.');

/** Advertised as text, which every client can send. An inline object is accepted too. */
export const document = (description: string) =>
  z
    .unknown()
    .refine(
      (value) => (typeof value === 'string' ? value !== '' : typeof value === 'object' && value !== null),
      'expected a path, a digest or a document',
    )
    .meta({ type: 'string', description });

export const decision = outcomeSchema;
export const texts = z.array(z.string());
export const rows = z.array(z.looseObject({}));

const worktree = name.optional().describe('Your worktree.');

/** A tool that looks at the workspace, and so takes `workspace`. */
export function defineWorkspaceTool<Input extends z.ZodObject>(tool: Tool<Call, Input>): Tool<Call> {
  const { run }: Tool<Call> = tool;
  return {
    ...tool,
    input: tool.input.extend({ workspace: worktree }),
    run: async ({ workspace, ...args }, call) =>
      run(
        args,
        typeof workspace === 'string'
          ? { ...call, session: await call.session.on(workspace), worktreeNamed: true }
          : call,
      ),
  };
}
