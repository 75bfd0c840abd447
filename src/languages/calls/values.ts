import * as z from 'zod';

// Calls and values of any language, as the injected code writes and reads them.

/** A value with no parts, as text. A `word` is a name, and `printed` stands for what cannot be built again. */
export interface Atom {
  t: (typeof ATOMS)[number];
  v: string;
}

export interface Sequence {
  t: (typeof SEQUENCES)[number];
  items: Value[];
}

/** `named` has keyword arguments, and `object` what an instance shows of itself. */
export interface Mapping {
  t: (typeof MAPPINGS)[number];
  entries: [Value, Value][];
}

/** An object, as the call that returned it and the calls of its methods since. */
export interface Made {
  t: 'made';
  call: Call;
  later: Call[];
}

export type Value = null | boolean | number | string | Value[] | Atom | Sequence | Mapping | Made;

export interface Call {
  /** `module#name`, or only the name of a method. */
  fn: string;
  self?: Made | undefined;
  args: Value[];
  how?: 'new' | 'get' | undefined;
  /** It used a file, the network or another program. */
  io?: boolean | undefined;
}

const ATOMS = [
  'word',
  'big',
  'float',
  'decimal',
  'fraction',
  'bytes',
  'date',
  'datetime',
  'seconds',
  'regexp',
  'url',
  'printed',
] as const;
const SEQUENCES = ['tuple', 'set', 'frozenset', 'iterator', 'range'] as const;
const MAPPINGS = ['record', 'map', 'named', 'object'] as const;

const madeSchema = z.object({
  t: z.literal('made'),
  call: z.lazy(() => callSchema),
  later: z.array(z.lazy(() => callSchema)),
});

const valueSchema: z.ZodType<Value> = z.lazy(() =>
  z.union([
    z.string(),
    z.number(),
    z.boolean(),
    z.null(),
    z.array(valueSchema),
    z.discriminatedUnion('t', [
      z.object({ t: z.enum(ATOMS), v: z.string() }),
      z.object({ t: z.enum(SEQUENCES), items: z.array(valueSchema) }),
      z.object({ t: z.enum(MAPPINGS), entries: z.array(z.tuple([valueSchema, valueSchema])) }),
      madeSchema,
    ]),
  ]),
);

export const callSchema: z.ZodType<Call> = z.object({
  fn: z.string(),
  self: madeSchema.optional(),
  args: z.array(valueSchema),
  how: z.enum(['new', 'get']).optional(),
  io: z.boolean().optional(),
});

const pinned = { readClock: z.boolean().optional(), drew: z.boolean().optional() };

/** How a call ended. `after` has the arguments of one that gave nothing, and `own` says that the project's code threw. */
export const outcomeSchema = z.union([
  z.object({ value: valueSchema, after: valueSchema.optional(), ...pinned }),
  z.object({ error: z.string(), message: z.string(), own: z.boolean(), ...pinned }),
  z.object({ unknown: z.enum(['absent', 'endless', 'stalled', 'unsteady']) }),
]);

export type Outcome = z.infer<typeof outcomeSchema>;

export const isTagged = (value: Value): value is Atom | Sequence | Mapping | Made =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

/** The name of what a call calls, without its module. */
export const nameOf = ({ fn, self }: Call): string =>
  self ? `${nameOf(self.call).replace(/\..*/, '')}.${fn}` : fn.slice(fn.lastIndexOf('#') + 1);

/** The call of a function or constructor with which a chain of methods starts. */
export const originOf = (call: Call): Call => (call.self ? originOf(call.self.call) : call);

export const moduleOf = (call: Call): string => originOf(call).fn.replace(/#[^#]*$/, '');
