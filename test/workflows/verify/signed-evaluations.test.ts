import { createPublicKey, generateKeyPairSync, verify } from 'node:crypto';
import { existsSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { dsse } from '@sigstore/core';
import { describe, expect, test } from 'vitest';
import { attempt, GatewrightError } from '../../../src/core/errors.js';
import { PROVIDERS } from '../../../src/evidence/providers/index.js';
import { keyFromFile } from '../../../src/host/keys.js';
import { authenticateRecord, sealGateHoldout, signerFromSeed, trustEntry } from '../../../src/index.js';
import { signRecord } from '../../../src/integrity/signed-record.js';
import { deriveEvaluation } from '../../../src/verdict/derive.js';
import { digest, noFailures, packOf, pinOf, sha256, sortedJson } from '../../support/packs.js';
import { evalRows, junit, Project, scratch } from '../../support/project.js';

const stranger = signerFromSeed(new Uint8Array(32).fill(7));
const passing = { gates: { floors: [{ use: 'core:tests/passing' }] } };
const bodyIn = (text) => JSON.parse(Buffer.from(JSON.parse(text).payload, 'base64').toString()).predicate;
const newKey = (purposes) => {
  const file = join(scratch(), 'key.pem');
  return { file, entry: trustEntry(keyFromFile(file), purposes) };
};

async function exported(project, settings = {}, args = {}) {
  project.write({ 'out/junit.xml': junit({ 'secret test name': 'passed' }) });
  const agent = await project.connect(settings);
  const result = await agent.call('evaluate_gates', { evidence: ['out/junit.xml'], export: true, ...args });
  return { agent, result, text: project.read(result.path) };
}

describe('an exported evaluation', () => {
  test('verifies in a fresh clone when the policy trusts its key, and says what has changed since', async () => {
    const ci = newKey(['evaluation']);
    const project = Project.create({ 'gatewright.yaml': { ...passing, trustRoot: { keys: [ci.entry] } } });
    const { result, text } = await exported(project, { key: ci.file });
    const clone = project.clone().write({ 'out/report.json': text, 'out/junit.xml': project.read('out/junit.xml') });
    const agent = await clone.connect();
    const check = (report = 'out/report.json') => agent.call('verify_report', { report });
    const genuine = { ok: true, decision: 'PROMOTE', report: result.report, signer: ci.entry.keyId };
    expect(await check()).toMatchObject({ ...genuine, current: true, evidenceCurrent: true });
    clone.write({ 'src/app.js': 'edited', 'out/junit.xml': junit({ other: 'passed' }) });
    expect(await check()).toMatchObject({ ...genuine, current: false, changedEvidence: ['out/junit.xml'] });

    const signed = (body, signer) => JSON.stringify(signRecord('evaluation', body, signer).envelope);
    const body = bodyIn(text);
    for (const [code, report] of [
      ['key-unknown', signed(body, stranger)],
      ['signature-invalid', signed(body, { ...stranger, keyId: ci.entry.keyId })],
      ['report-reevaluation-mismatch', signed({ ...body, decision: 'HOLD' }, keyFromFile(ci.file))],
      ['not-a-record', JSON.stringify(body.report)],
    ]) {
      clone.write({ 'out/bad.json': report });
      expect.soft(await check('out/bad.json')).toMatchObject({ ok: false, code });
    }

    const floors = [...passing.gates.floors, { use: 'core:findings/clean' }];
    project.write({ 'gatewright.yaml': { gates: { floors }, trustRoot: { keys: [ci.entry] } } }).commit();
    clone.git('fetch', '-q');
    expect(await check()).toMatchObject({ ok: false, code: 'floors-not-met' });
    expect((await clone.cli(['verify', 'out/report.json'])).code).toBe(3);
  });

  test('is an in-toto statement that an independent DSSE check accepts, and names no item', async () => {
    const project = Project.create().write({ 'out/evals.jsonl': evalRows(39, 40), 'out/old.jsonl': evalRows(41, 41) });
    const { result, text } = await exported(
      project,
      {},
      {
        packs: ['core:tests/passing', 'core:evals/no-new-failures'],
        evidence: ['out/junit.xml', 'out/evals.jsonl'],
        baseline: ['out/old.jsonl'],
      },
    );
    const { payload, payloadType, signatures } = JSON.parse(text);
    const bytes = Buffer.from(payload, 'base64');
    const { json: entry } = await project.cli(['key']);
    const key = createPublicKey({ key: Buffer.from(entry.publicKey, 'base64url'), format: 'der', type: 'spki' });
    const signature = Buffer.from(signatures[0].sig, 'base64');
    expect(verify(null, dsse.preAuthEncoding(payloadType, bytes), key, signature)).toBe(true);
    expect(JSON.parse(String(bytes))).toMatchObject({
      _type: 'https://in-toto.io/Statement/v1',
      subject: [{ digest: { sha256: sha256(sortedJson(bodyIn(text))) } }],
    });
    expect(result.report).toBe(digest(bodyIn(text)));
    expect(String(bytes)).not.toMatch(/item-\d|secret test name/);
    expect(entry.purposes).not.toContain('approval');
    expect(statSync(join(project.state, 'signing-key.pem')).mode & 0o777).toBe(0o600);
  });
});

describe('an envelope', () => {
  const trust = { keys: [trustEntry(stranger, ['evaluation'])] };
  const { envelope } = signRecord('evaluation', { note: '???>>>???.' }, stranger);
  const [signature] = envelope.signatures;
  const open = (changed) => attempt(() => authenticateRecord(changed, trust, new Date()));

  test('fails if any byte of its payload or signature is changed', () => {
    const edits = (text) =>
      [...text].map((character, at) => text.slice(0, at) + (character === 'A' ? 'B' : 'A') + text.slice(at + 1));
    const changed = [
      ...edits(envelope.payload).map((payload) => ({ ...envelope, payload })),
      ...edits(signature.sig).map((sig) => ({ ...envelope, signatures: [{ ...signature, sig }] })),
    ];
    expect(changed.filter((one) => !(open(one) instanceof GatewrightError))).toEqual([]);
  });

  const urlSafe = (text) => Buffer.from(text, 'base64').toString('base64url');
  const other = { keyid: 'theirs', sig: Buffer.alloc(70).toString('base64') };
  test.each([
    [
      'URL-safe base64',
      { payload: urlSafe(envelope.payload), signatures: [{ ...signature, sig: urlSafe(signature.sig) }] },
    ],
    ['unknown fields', { note: 1, signatures: [{ ...signature, cert: '' }] }],
    ['several signatures', { signatures: [other, { sig: other.sig }, signature] }],
    ['no keyid', { signatures: [{ sig: signature.sig }] }],
  ])('opens with %s, and names the key that signed it', (_, fields) => {
    expect(open({ ...envelope, ...fields }).envelope).toEqual(envelope);
  });

  test("without a keyid is still held to its key's purposes", () => {
    const bare = { ...envelope, signatures: [{ sig: signature.sig }] };
    expect(
      attempt(() => authenticateRecord(bare, { keys: [trustEntry(stranger, ['approval'])] }, new Date())).code,
    ).toBe('key-purpose-denied');
    expect(open({ ...envelope, signatures: [{ sig: other.sig }] }).code).toBe('key-unknown');
  });
});

test.each([
  ['key-purpose-denied', { purposes: ['approval'] }, []],
  ['key-expired', { validUntil: '2020-01-01T00:00:00Z' }, []],
  ['key-not-yet-valid', { validFrom: '2999-01-01T00:00:00Z' }, []],
  ['key-invalid', { validUntil: 'soon' }, []],
  ['key-revoked', {}, [stranger.keyId]],
])('a listed key is refused as %s', (code, entry, revokedKeyIds) => {
  const trust = { keys: [{ ...trustEntry(stranger, ['evaluation']), ...entry }], revokedKeyIds };
  const { envelope } = signRecord('evaluation', {}, stranger);
  expect(attempt(() => authenticateRecord(envelope, trust, new Date()))).toMatchObject({ code });
});

test('a key from the environment signs, and no command inherits it; one inside the root is refused', async () => {
  const { privateKey, publicKey } = generateKeyPairSync('ed25519');
  const script = `fs.mkdirSync('out'); fs.writeFileSync('out/env', JSON.stringify(process.env)); fs.writeFileSync('out/junit.xml', '${junit({ a: 'passed' })}')`;
  const commands = { test: { argv: [process.execPath, '-e', script], outputs: ['out/junit.xml'] } };
  const project = Project.create({
    'gatewright.yaml': { ...passing, commands, evidence: { tests: { run: ['test'] } } },
  });
  const pem = String(privateKey.export({ type: 'pkcs8', format: 'pem' }));
  const { json } = await project.spawn(['evaluate', '--export'], { env: { GATEWRIGHT_KEY: pem, COPY: pem } });
  const trust = { keys: [{ ...trustEntry(stranger, ['evaluation']) }] };
  const envelope = JSON.parse(project.read(json.path));
  Object.assign(trust.keys[0], {
    keyId: envelope.signatures[0].keyid,
    publicKey: publicKey.export({ type: 'spki', format: 'der' }).toString('base64url'),
  });
  expect(authenticateRecord(envelope, trust, new Date()).body.decision).toBe('PROMOTE');
  expect(project.read('out/env')).not.toContain(pem.split('\n')[1]);
  expect(existsSync(join(project.state, 'signing-key.pem'))).toBe(false);
  expect(await project.cli(['key', '--key', join(project.root, 'key.pem')])).toMatchObject({ code: 2 });
});

describe('sign', () => {
  const rederived = (body) => {
    const holdout = sealGateHoldout({ frozenDigest: digest(body.binding), firstAccessedAt: null });
    return deriveEvaluation({ ...body, holdout }, PROVIDERS).evaluation;
  };
  const signIn = (project, body, ...flags) =>
    project
      .write({ 'out/job.json': signRecord('evaluation', body, stranger).envelope })
      .cli(['sign', 'out/job.json', ...flags]);

  test('gives a trusted signature to what another job evaluated, for the same source only', async () => {
    const ci = newKey(['evaluation']);
    const project = Project.create({ 'gatewright.yaml': { ...passing, trustRoot: { keys: [ci.entry] } } });
    const { agent, result, text } = await exported(project);
    const signing = project.clone();
    const { json } = await signIn(signing, bodyIn(text), '--key', ci.file);
    expect(json).toMatchObject({ report: result.report, signer: ci.entry.keyId, warnings: [] });
    expect(await agent.call('verify_report', { report: signing.read(json.path) })).toMatchObject({ ok: true });
    expect((await signIn(signing, { ...bodyIn(text), decision: 'HOLD' })).stderr).toContain('reevaluation-mismatch');
    signing.write({ 'src/app.js': 'other' });
    expect((await signIn(signing, bodyIn(text))).stderr).toContain('source-differs');
  });

  test('refuses a record that leaves out or softens an edit to a protected path', async () => {
    const project = Project.create({ 'gatewright.yaml': { ...passing, protect: ['src/**'] } });
    const body = bodyIn((await exported(project.write({ 'src/app.js': 'edited' }))).text);
    expect((await signIn(project, body)).json).toMatchObject({ decision: 'ROLLBACK' });
    for (const findings of [[], body.findings.map((finding) => ({ ...finding, outcome: 'HOLD' }))])
      expect.soft((await signIn(project, rederived({ ...body, findings }))).stderr).toContain('leaves out');
  });

  test('refuses a record that skips one floor under the name of another', async () => {
    const floors = [{ use: 'core:findings/clean', skipWhenOnlyChanged: ['src/**'] }, { use: 'core:coverage/lines' }];
    const project = Project.create({ 'gatewright.yaml': { gates: { floors } } });
    project.write({ 'src/app.js': 'edited', 'out/policy.json': { gates: { floors: floors.slice(0, 1) } } });
    const body = bodyIn(
      (await exported(project, { policy: 'out/policy.json' }, { packs: ['core:tests/passing'] })).text,
    );
    const notApplicable = floors.map((entry) => ({ id: 'core:findings/clean', digest: digest(entry) }));
    const { code, stderr } = await signIn(project, rederived({ ...body, notApplicable, findings: [] }));
    expect([code, stderr]).toEqual([2, expect.stringMatching(/floors-not-met|leaves out/)]);
  });

  test('refuses a record whose shipped pack is not the shipped one', async () => {
    const project = Project.create();
    const body = bodyIn((await exported(project, {}, { packs: ['core:tests/passing'] })).text);
    const fake = packOf('core:tests/passing', [{ ...noFailures, threshold: { op: 'lte', value: 99 } }]);
    body.packs = body.packs.map((pack) => (pack.metadata.id === fake.metadata.id ? fake : pack));
    body.binding.spec.packs[0] = { ...pinOf(fake), resolvedDigest: digest(fake) };
    expect((await signIn(project, rederived(body))).stderr).toContain('pin-mismatch');
  });
});

test('evaluate-offline judges sealed inputs under the floors, and its report counts for nothing', async () => {
  const project = Project.create({ 'gatewright.yaml': passing });
  const { agent, text } = await exported(project);
  const { binding, metrics, holdout, upstream, evaluatedAt, report } = bodyIn(text);
  const offline = (changes = {}, trusted = digest(binding)) => {
    const flags = Object.entries({ binding, metrics, holdout, upstream, ...changes }).flatMap(([name, value]) => {
      project.write({ [`out/${name}.json`]: value });
      return [`--${name}`, join(project.root, `out/${name}.json`)];
    });
    return project.cli(['evaluate-offline', ...flags, '--now', evaluatedAt, '--trusted-binding-digest', trusted]);
  };
  const { code, json } = await offline();
  expect([code, json]).toMatchObject([0, { attestation: 'offline-cli', gateEvidence: report.gateEvidence }]);
  project.write({ 'out/offline.json': json });
  expect(await agent.call('verify_report', { report: 'out/offline.json' })).toMatchObject({ ok: false });
  expect(await agent.call('validate_document', { document: 'out/offline.json' })).toMatchObject({ valid: true });
  const release = await agent.raw('summarize_release', { reports: ['out/offline.json'] });
  expect(release.content[0].text).toContain('not-a-record');
  expect((await offline({}, digest('other'))).stderr).toContain('binding-untrusted');
  expect((await offline({ holdout: { ...holdout, firstAccessedAt: evaluatedAt } })).stderr).toContain(
    'holdout-invalid',
  );
  const floorless = { ...binding, spec: { ...binding.spec, packs: binding.spec.packs.slice(1) } };
  expect((await offline({ binding: floorless }, digest(floorless))).stderr).toContain('floor');
  const { tools } = await agent.client.listTools();
  expect(tools.map(({ name }) => name).join()).not.toMatch(/offline|approve|sign/);
});
