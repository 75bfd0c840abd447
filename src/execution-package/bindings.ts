import * as z from 'zod';
import { own } from '../core/json.js';
import { sortBy, sortedSet } from '../core/order.js';
import { digestSchema } from '../core/schema.js';
import { digestOf } from '../integrity/digest.js';
import type { BindingName } from '../policy/policy.js';
import { BINDING_NAMES } from '../policy/policy.js';

export function bindingDigests<T>(derive: (name: BindingName) => T): Record<`${BindingName}Digest`, T> {
  return Object.fromEntries(BINDING_NAMES.map((name) => [`${name}Digest`, derive(name)])) as Record<
    `${BindingName}Digest`,
    T
  >;
}

export const bindingsSchema = z.strictObject({
  sourceState: z
    .record(z.string().min(1), digestSchema)
    .refine((state) => Object.keys(state).length > 0, 'expected at least one entry'),
  ...bindingDigests(() => digestSchema),
});

/** `evaluatedAt` is accepted for compatibility. Keys are judged by the verifier's own clock. */
export const currentStateSchema = bindingsSchema.extend({
  workspaceId: z.string().min(1),
  evaluatedAt: z.iso.datetime().optional(),
});

export type Bindings = z.infer<typeof bindingsSchema>;
export type CurrentState = z.infer<typeof currentStateSchema>;

export interface Invalidation {
  field: string;
  expectedDigest: string;
  actualDigest: string;
  approvalInvalidated: true;
}

type Compared = [field: string, expected: string | undefined, actual: string | undefined];

/** The exact fields that differ. Another workspace learns only that it is another. */
export function invalidationsOf(workspaceId: string, bound: Bindings, current: CurrentState): Invalidation[] {
  const absent = digestOf(null);
  const compared: Compared[] =
    workspaceId !== current.workspaceId
      ? [['workspaceId', digestOf(workspaceId), digestOf(current.workspaceId)]]
      : [
          ...BINDING_NAMES.map(
            (name): Compared => [`bindings.${name}Digest`, bound[`${name}Digest`], current[`${name}Digest`]],
          ),
          ...sortedSet([...Object.keys(bound.sourceState), ...Object.keys(current.sourceState)]).map(
            (key): Compared => [
              `bindings.sourceState.${key}`,
              own(bound.sourceState, key),
              own(current.sourceState, key),
            ],
          ),
        ];
  return sortBy(
    compared.filter(([, expected, actual]) => expected !== actual),
    ([field]) => field,
  ).map(([field, expectedDigest = absent, actualDigest = absent]) => ({
    field,
    expectedDigest,
    actualDigest,
    approvalInvalidated: true,
  }));
}
