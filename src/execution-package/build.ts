import { refuse } from '../core/errors.js';
import { checkShape, deepFreeze } from '../core/json.js';
import { parseAs } from '../core/schema.js';
import { quote } from '../core/text.js';
import { type SignedRecord, signRecord } from '../integrity/signed-record.js';
import type { Signer } from '../integrity/signer.js';
import { bindingsSchema } from './bindings.js';
import { assemblePackage, type ExecutionPackage, type PackageInput } from './package.js';
import { normalisePlan, type Plan, planSchema } from './plan.js';
import { requireNoPrivateKeys } from './private-material.js';

const ABSOLUTE_PATH = /^\s*(~?[\\/]|[A-Za-z]:[\\/]|file:)/i;

export function parsePlan(document: unknown, where = 'The plan'): Plan {
  checkShape(document, where);
  requireNoPrivateKeys(document);
  const plan = parseAs(planSchema, document, 'package-invalid', where);
  for (const { taskId, componentRefs = [] } of plan.tasks ?? [])
    if (componentRefs.some((ref) => ABSOLUTE_PATH.test(ref)))
      refuse(
        'package-local-path',
        `The componentRefs of task ${quote(taskId)} hold an absolute path. Write it relative to the workspace.`,
      );
  return plan;
}

/** Seals a plan. The library's caller supplies the state and the reports that the server would derive and check. */
export function buildExecutionPackage(
  input: Pick<PackageInput, 'workspaceId' | 'bindings'> &
    Partial<Pick<PackageInput, 'commit' | 'dirty' | 'previous'>> & {
      plan: unknown;
      claims?: PackageInput['proofs'];
      signer: Signer;
    },
): SignedRecord<ExecutionPackage> {
  const { workspaceId, claims: proofs = [], commit = null, dirty = false, previous, signer } = input;
  const bindings = parseAs(bindingsSchema, input.bindings, 'package-invalid', 'bindings');
  const content = assemblePackage({
    plan: normalisePlan(parsePlan(input.plan)),
    proofs,
    workspaceId,
    commit,
    dirty,
    bindings,
    previous,
  });
  return deepFreeze(signRecord('execution-package', structuredClone(content), signer));
}
