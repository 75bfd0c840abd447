import type * as z from 'zod';
import type { ExitRule } from './exits.js';
import type { JsonObject } from './json.js';

/** One operation, offered both as an MCP tool and as a CLI command. */
export interface Tool<Call, Input extends z.ZodObject = z.ZodObject> {
  name: string;
  title: string;
  /** When to use it, for an agent. */
  description: string;
  input: Input;
  output: z.ZodObject;
  /** `reads` changes nothing; `records` adds to the store; `runs` may also run policy commands. */
  effect: 'reads' | 'records' | 'runs';
  cli: {
    command: string;
    positional?: string;
    /** The positional argument may be a file outside the workspace, such as a downloaded record. */
    anyPath?: true;
    /** What the flag of an argument means when it is given no value. */
    bare?: Record<string, string>;
    example: string;
    exit: ExitRule;
  };
  run(args: z.output<Input>, call: Call): Promise<JsonObject>;
}
