import { checkShape, deepFreeze } from '../core/json.js';
import { parseAs } from '../core/schema.js';
import { type SignedRecord, signRecord } from '../integrity/signed-record.js';
import type { Signer } from '../integrity/signer.js';
import { bindingsSchema } from './bindings.js';
import { assemblePackage, type ExecutionPackage, type PackageInput } from './package.js';
import { normalisePlan, type Plan, planSchema } from './plan.js';
import { requireNoPrivateKeys } from './private-material.js';

export function parsePlan(document: unknown, where = 'The plan'): Plan {
  checkShape(document, where);
  requireNoPrivateKeys(document);
  return parseAs(planSchema, document, 'package-invalid', where);
}

/** Seals a plan. The library's caller supplies the state and the reports that the server would derive and check. */
export function buildExecutionPackage(
  input: Pick<PackageInput, 'workspaceId' | 'bindings'> &
    Partial<Omit<PackageInput, 'plan' | 'proofs'>> & { plan: unknown; claims?: PackageInput['proofs']; signer: Signer },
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
