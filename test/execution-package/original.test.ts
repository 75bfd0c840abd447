import { expect, test } from 'vitest';
import { verifyExecutionPackage } from '../../src/execution-package/verify.js';
import { signerFromSeed, signStatement, trustEntry } from '../../src/integrity/envelope.js';
import { digest } from '../support/packs.js';

const signer = signerFromSeed(new Uint8Array(32).fill(2));
const D = digest('any');
const hex = (value) => digest(value).slice('sha256:'.length);
const names =
  'budget capability context dataAccess destination effectPlan evidence policy skillLock verificationPlan'.split(' ');
const bindings = { sourceState: { repo: D }, ...Object.fromEntries(names.map((name) => [`${name}Digest`, D])) };
const artifact = { artifactId: 'a', digest: D };
const PAYLOAD = {
  schemaVersion: 1,
  packageVersion: 1,
  workspaceId: 'shop',
  featureId: 'refunds',
  createdByRunId: 'run',
  createdAt: '2026-01-01T00:00:00.000Z',
  projectIds: ['api'],
  requiredCapabilities: ['edit'],
  approvalRequirements: ['lead'],
  executionContractDigest: D,
  requirements: [
    {
      requirementId: 'VES-REF-001',
      priority: 'must',
      acceptanceCriteria: 'WHEN asked THEN it SHALL pay',
      assumptionState: 'closed',
      independentTest: 'Pay.',
      artifactDigest: D,
    },
  ],
  tasks: [
    {
      taskId: 'T-1',
      sequence: 1,
      requirementIds: ['VES-REF-001'],
      dependsOn: [],
      componentRefs: ['src'],
      verificationCommands: ['make'],
      doneCriteria: ['Paid.'],
      risk: 'low',
      expectedCommit: 'Pay',
    },
  ],
  completedTaskEvidence: [],
  decisions: [artifact],
  contextRecipes: [],
  discoveryEvidence: [],
  dataPolicies: [],
  seedSpecifications: [],
  roleRequirements: [{ role: 'coder', capabilities: ['edit'], minimumContextTokens: 1, reasoning: 'high' }],
  gates: [{ gateId: 'test', command: 'make', evidenceRequired: true }],
  workClaimRequirement: { scopeDigest: D, mode: 'advisory' },
  budgets: { maximumCostUsd: 1, maximumTokens: 1, maximumDurationMs: 1 },
  completionCriteria: [{ criterionId: 'c', requirementIds: ['VES-REF-001'], verificationRefs: ['test'] }],
  canonicalLocation: { gitOwnerId: D, logicalPath: 'specs/refunds' },
  bindings,
  pendingTasks: [{ taskId: 'T-1', sequence: 1, blockedBy: [], ready: true }],
};

/** The flat form of the payload after `edit`. */
function flat(edit = (_payload) => {}) {
  const payload = structuredClone(PAYLOAD);
  edit(payload);
  const binding = {
    schema: { name: 'execution-package', version: 1 },
    purpose: 'execution-package',
    bindingId: 'shop:refunds:v1',
    sourceStateDigest: hex(bindings.sourceState),
    algorithm: 'Ed25519',
    issuedAt: PAYLOAD.createdAt,
  };
  const statement = {
    _type: 'https://in-toto.io/Statement/v1',
    subject: [{ name: 'execution-package', digest: { sha256: hex(payload) } }],
    predicateType: 'https://accd.github.io/verchestra/attestation/execution-package/v1',
    predicate: { content: payload, binding },
  };
  return {
    artifactId: hex(statement),
    ...binding,
    keyId: signer.keyId,
    payloadDigest: hex(payload),
    payload,
    dsse: signStatement(statement, signer),
  };
}
const codeOf = (envelope) =>
  verifyExecutionPackage({
    envelope,
    trustRoot: { keys: [trustEntry(signer, ['execution-package'])] },
    currentState: { workspaceId: 'shop', ...bindings },
    now: new Date(),
  }).code;

test('the flat form verifies as its envelope does, unless a copied field differs', () => {
  expect([codeOf(flat()), codeOf(flat().dsse)]).toEqual(['verified', 'verified']);
  for (const [change, code] of [
    [{ payload: { ...PAYLOAD, featureId: 'other' } }, 'payload-digest-mismatch'],
    [{ payloadDigest: hex(1) }, 'payload-digest-mismatch'],
    [{ bindingId: 'other' }, 'envelope-invalid'],
    [{ keyId: 'other' }, 'envelope-invalid'],
    [{ artifactId: hex(1) }, 'package-id-mismatch'],
    [{ extra: 1 }, 'package-invalid'],
  ])
    expect(codeOf({ ...flat(), ...change }), JSON.stringify(change)).toBe(code);
});

test.each([
  ['requirements', [], 'package-requirement-invalid'],
  ['requirements.1', PAYLOAD.requirements[0], 'package-requirement-invalid'],
  ['requirements.0.requirementId', 'REQ-1', 'package-requirement-invalid'],
  ['requirements.0.acceptanceCriteria', 'It pays.', 'package-requirement-invalid'],
  ['requirements.0.assumptionState', 'open', 'package-requirement-invalid'],
  ['requirements.0.extra', 1, 'package-requirement-invalid'],
  ['requirements.0.priority', 'high', 'package-invalid'],
  ['tasks', [], 'package-task-invalid'],
  ['tasks.1', PAYLOAD.tasks[0], 'package-task-invalid'],
  ['tasks.0.componentRefs', [], 'package-task-invalid'],
  ['tasks.0.doneCriteria', [], 'package-task-invalid'],
  ['tasks.0.requirementIds', ['VES-REF-002'], 'package-task-invalid'],
  ['tasks.0.dependsOn', ['T-1'], 'package-task-invalid'],
  ['tasks.0.expectedCommit', 'x'.repeat(257), 'package-invalid'],
  ['tasks.0.doneCriteria', ['two\nlines'], 'package-invalid'],
  [
    'completedTaskEvidence.0',
    { taskId: 'T-1', result: 'failed', evidenceDigest: D, sourceStateDigest: D },
    'package-completion-invalid',
  ],
  ['canonicalLocation.logicalPath', '../up', 'package-local-path'],
  ['projectIds', [], 'package-invalid'],
  ['approvalRequirements', [], 'package-invalid'],
  ['gates', [], 'package-invalid'],
  ['roleRequirements', [], 'package-invalid'],
  ['completionCriteria', [], 'package-invalid'],
  ['gates.1', PAYLOAD.gates[0], 'package-invalid'],
  ['decisions.1', artifact, 'package-invalid'],
  ['completionCriteria.0.requirementIds', ['VES-REF-002'], 'package-invalid'],
  ['createdByRunId', 'größe', 'package-invalid'],
  ['createdAt', '2026-01-01T00:00:00Z', 'package-invalid'],
])('a signed package with %s of %j is %s', (path, value, code) => {
  const keys = path.split('.');
  const { dsse } = flat((payload) => {
    keys.slice(0, -1).reduce((node, key) => node[key], payload)[keys.at(-1)] = value;
  });
  expect(codeOf(dsse)).toBe(code);
});
