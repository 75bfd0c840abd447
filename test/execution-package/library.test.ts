import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { buildExecutionPackage, signerFromSeed, trustEntry, verifyExecutionPackage } from '../../src/index.js';
import { signRecord } from '../../src/integrity/signed-record.js';
import { dataPath, noData } from '../support/project.js';

const CODES = {
  VES_EXECUTION_PACKAGE_STALE: 'package-stale',
  VES_EXECUTION_PACKAGE_DERIVATION_INVALID: 'package-derivation-invalid',
  VES_EXECUTION_PACKAGE_BINDING_INVALID: 'package-binding-invalid',
  VES_EXECUTION_PACKAGE_CURRENT_STATE_INVALID: 'package-current-state-invalid',
  VES_SIGNATURE_INVALID: 'signature-invalid',
  VES_INTEGRITY_PAYLOAD_DIGEST_MISMATCH: 'payload-digest-mismatch',
  VES_TRUST_KEY_UNKNOWN: 'key-unknown',
  VES_TRUST_KEY_REVOKED: 'key-revoked',
  VES_TRUST_PURPOSE_DENIED: 'key-purpose-denied',
  VES_TRUST_KEY_EXPIRED: 'key-expired',
  VES_TRUST_KEY_NOT_YET_VALID: 'key-not-yet-valid',
};

test.skipIf(noData)("the original's 19 cases reach its verdicts, pending tasks and invalidations", () => {
  const read = (path) => JSON.parse(readFileSync(dataPath('execution-package', path), 'utf8'));
  const cases = read('cases.json');
  expect(cases).toHaveLength(19);
  for (const { name, expected, ...files } of cases) {
    const currentState = read(files.currentState);
    const { message: _, ...result } = verifyExecutionPackage({
      envelope: read(files.package),
      trustRoot: read(files.trustRoot),
      currentState,
      now: new Date(currentState.evaluatedAt),
    });
    const wanted = { ...expected, code: expected.ok ? 'verified' : CODES[expected.code] };
    // The original orders invalidations by locale, and we by code unit.
    wanted.invalidations &&= wanted.invalidations.toSorted((a, b) => (a.field < b.field ? -1 : 1));
    expect(result, name).toEqual(wanted);
  }
});

const digest = (digit) => `sha256:${digit.repeat(64)}`;
const FIELDS = 'budget capability context dataAccess destination effectPlan evidence policy skillLock verificationPlan'
  .split(' ')
  .map((name) => `${name}Digest`);
const bindings = {
  sourceState: { workspace: digest('a') },
  ...Object.fromEntries(FIELDS.map((name) => [name, digest('b')])),
};
const signer = signerFromSeed(new Uint8Array(32).fill(1));
const key = trustEntry(signer, ['execution-package']);
const requirement = (requirementId, more = {}) => ({
  requirementId,
  acceptanceCriteria: 'A refund is paid once.',
  ...more,
});
const task = (taskId, dependsOn = [], more = {}) => ({ taskId, requirementIds: ['refunds'], dependsOn, ...more });
const PLAN = {
  featureId: 'shop',
  requirements: [requirement('refunds')],
  tasks: [task('T-1'), task('T-2', ['T-1']), task('T-10', ['T-1']), task('T-3', ['T-2', 'T-10'])],
};
const build = (changes = {}, more = {}) =>
  buildExecutionPackage({ plan: { ...PLAN, ...changes }, workspaceId: 'shop', bindings, signer, ...more });
const verify = (envelope, state = {}, trusted = key) =>
  verifyExecutionPackage({
    envelope,
    trustRoot: { keys: [trusted] },
    currentState: state && { workspaceId: 'shop', ...bindings, ...state },
    now: new Date('2030-01-01T00:00:00Z'),
  });
const withTask = (more) => ({ tasks: [task('T-1', [], more)] });
const refusal = (code, text = '') => expect.objectContaining({ code, message: expect.stringContaining(text) });

describe('identity', () => {
  test('a permuted set gives the same bytes', () => {
    const names = ['aa', 'Z', 'å', 'ch', 'h', 'a_b', 'a-b'];
    const sealed = (order) =>
      build({
        projectIds: order,
        requirements: order.map((name) =>
          requirement(name, { acceptanceCriteria: order.map((one) => `Shows ${one}.`) }),
        ),
        tasks: [
          ...order.map((name) => task(name, [], { requirementIds: order, doneCriteria: order })),
          task('end', order, { requirementIds: order }),
        ],
        decisions: order.map((artifactId) => ({ artifactId, digest: digest('c') })),
        gates: order.map((gateId) => ({ gateId, command: 'make', evidenceRequired: true })),
      });
    const first = sealed(names);
    expect(first.body.projectIds).toEqual(['Z', 'a-b', 'a_b', 'aa', 'ch', 'h', 'å']);
    fc.assert(
      fc.property(fc.shuffledSubarray(names, { minLength: names.length }), (order) => {
        expect(sealed(order).envelope).toEqual(first.envelope);
      }),
      { seed: 5, numRuns: 10 },
    );
  });

  test('every change that matters gives another digest, and another signer does not', () => {
    const all = [
      build(),
      build({ packageVersion: 2 }),
      build({ executionContractDigest: digest('c') }),
      build({}, { bindings: { ...bindings, sourceState: { workspace: digest('c') } } }),
      build({ requirements: [requirement('refunds', { priority: 'could' })] }),
      build(withTask({ verificationCommands: ['a', 'b'] })),
      build(withTask({ verificationCommands: ['b', 'a'] })),
      build({ gates: [{ gateId: 'g', command: 'make', evidenceRequired: true }] }),
    ];
    expect(new Set(all.map((one) => one.digest)).size).toBe(8);
    expect(build({}, { signer: signerFromSeed(new Uint8Array(32)) }).digest).toBe(all[0].digest);
  });

  test('commands keep their order and their lines', () => {
    const verificationCommands = ['npm ci', './check.sh', 'make \\\n  all', 'npm ci'];
    expect(build(withTask({ verificationCommands })).body.tasks[0].verificationCommands).toEqual(verificationCommands);
  });

  test('results are frozen throughout, and the input is not', () => {
    const sealed = build();
    expect(() => sealed.body.tasks[0].dependsOn.push('x')).toThrow(TypeError);
    expect(() => verify(sealed.envelope).pendingTasks[1].blockedBy.pop()).toThrow(TypeError);
    expect(Object.isFrozen(bindings.sourceState)).toBe(false);
  });
});

describe('sealing', () => {
  const criterion = (more = {}) => ({
    criterionId: 'c',
    requirementIds: ['refunds'],
    verificationRefs: ['T-1'],
    ...more,
  });
  test.each([
    [
      'an uncovered must',
      { requirements: [requirement('refunds'), requirement('lost')] },
      'package-requirement-invalid',
      'lost',
    ],
    [
      'an open assumption',
      { requirements: [requirement('refunds', { assumptionState: 'open' })] },
      'package-invalid',
      'assumptionState',
    ],
    [
      'vague criteria',
      { requirements: [requirement('refunds', { acceptanceCriteria: 'It should work' })] },
      'package-requirement-invalid',
      'refunds',
    ],
    [
      'a repeated criterion',
      { requirements: [requirement('refunds', { acceptanceCriteria: ['Paid.', 'Paid.'] })] },
      'package-requirement-invalid',
      'twice',
    ],
    [
      'a repeated requirement',
      { requirements: [requirement('refunds'), requirement('refunds')] },
      'package-requirement-invalid',
      'twice',
    ],
    ['a repeated task', { tasks: [task('a'), task('a')] }, 'package-task-invalid', 'twice'],
    ['an unknown dependency', { tasks: [task('a', ['ghost'])] }, 'package-task-invalid', 'ghost'],
    ['an unknown requirement', withTask({ requirementIds: ['refunds', 'ghost'] }), 'package-task-invalid', 'ghost'],
    [
      'a cycle',
      { tasks: [task('x', ['a']), task('a', ['b']), task('b', ['a'])] },
      'package-task-cycle',
      ': "a" > "b" > "a".',
    ],
    ['a task that needs itself', { tasks: [task('a', ['a'])] }, 'package-task-cycle', '"a" > "a"'],
    [
      'a dangling reference',
      { completionCriteria: [criterion({ verificationRefs: ['ghost'] })] },
      'package-invalid',
      'ghost',
    ],
    ['a repeated completion criterion', { completionCriteria: [criterion(), criterion()] }, 'package-invalid', 'twice'],
    ['its own pending tasks', { pendingTasks: [] }, 'package-invalid', 'pendingTasks'],
    ...[
      'provider',
      'backend',
      'model',
      'sessionId',
      'threadId',
      'turnId',
      'transcript',
      'credential',
      'token',
      'localPath',
    ].map((name) => [`the field ${name}`, withTask({ [name]: 'x' }), 'package-private-field', `tasks.0.${name}`]),
  ])('a plan with %s is refused', (_, changes, code, text) => {
    expect(() => build(changes)).toThrow(refusal(code, text));
  });

  test.each([
    ...[
      'cd /home/al/app && make',
      'see /Users/al/x',
      'PATH=bin:/home/al/bin make',
      'cd /srv/app',
      'run C:\\app\\x.exe',
      'copy \\\\host\\share',
      'open file:///etc/x',
      'curl https://a.example/x;cat /tmp/x',
    ].map((text) => [text, 'package-local-path']),
    ...[
      'API_TOKEN=abc123 make',
      'psql postgres://al:pw@db/x',
      `use ghp_${'a'.repeat(36)}`,
      `use sk_live_${'a'.repeat(24)}`,
    ].map((text) => [text, 'package-secret']),
  ])('%s is refused by its field, and not repeated', (text, code) => {
    const seal = () => build(withTask({ notes: ['fine', text] }));
    expect(seal).toThrow(refusal(code, 'tasks.0.notes.1'));
    expect(seal).not.toThrow(text);
  });

  test.each([
    '// a comment',
    'GET /api/users',
    'GET /home/feed',
    'https://example.com/home/al',
    'https://example.com/in?next=/home/feed',
    'API_TOKEN=$API_TOKEN make',
    'edit src/home/page.ts',
    'make >/dev/null',
  ])('%s may travel', (notes) => expect(build(withTask({ notes })).body.tasks[0].notes).toBe(notes));
});

describe('verification', () => {
  const { envelope, body } = build();
  const fieldsOf = (state) => verify(envelope, state).invalidations.map(({ field }) => field);

  test('pending work comes from the graph', () => {
    expect(verify(envelope)).toMatchObject({
      ok: true,
      firstPendingTaskId: 'T-1',
      pendingTasks: [
        { taskId: 'T-1', blockedBy: [], ready: true },
        { taskId: 'T-2', blockedBy: ['T-1'], ready: false },
        { taskId: 'T-10', blockedBy: ['T-1'], ready: false },
        { taskId: 'T-3', blockedBy: ['T-10', 'T-2'], ready: false },
      ],
    });
  });

  test.each(FIELDS)('a change of %s invalidates that field alone', (name) => {
    expect(verify(envelope, { [name]: digest('c') }).invalidations).toEqual([
      { field: `bindings.${name}`, expectedDigest: digest('b'), actualDigest: digest('c'), approvalInvalidated: true },
    ]);
  });

  test('source keys are named one by one, except to a foreign workspace', () => {
    const sourceState = { other: digest('a') };
    expect(fieldsOf({ sourceState })).toEqual(['bindings.sourceState.other', 'bindings.sourceState.workspace']);
    expect(fieldsOf({ sourceState, workspaceId: 'else' })).toEqual(['workspaceId']);
  });

  test('a forged package fails before any state is compared', () => {
    const signed = (changes) => signRecord('execution-package', { ...body, ...changes }, signer).envelope;
    const evidence = { taskId: 'T-1', result: 'passed', evidenceDigest: digest('d'), sourceStateDigest: digest('e') };
    for (const [forged, code] of [
      [{ ...envelope, payload: build({ packageVersion: 2 }).envelope.payload }, 'signature-invalid'],
      [{ ...envelope, signatures: [] }, 'envelope-invalid'],
      [signed({ pendingTasks: [] }), 'package-derivation-invalid'],
      [signed({ completedTaskEvidence: [evidence] }), 'package-completion-invalid'],
    ])
      expect(verify(forged, { policyDigest: digest('c') })).toEqual({ ok: false, code, message: expect.any(String) });
  });

  test.each([null, { approved: true }, { policyDigest: 'x' }])('the current state %j grants nothing', (state) => {
    expect(verify(envelope, state).code).toBe('package-current-state-invalid');
  });

  test("a caller's earlier clock does not revive a key", () => {
    const expired = { ...key, validUntil: '2029-01-01T00:00:00Z' };
    expect(verify(envelope, { evaluatedAt: '2028-01-01T00:00:00Z' }, expired).code).toBe('key-expired');
  });
});
