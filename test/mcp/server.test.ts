import { describe, expect, test } from 'vitest';
import { evalRows, junit, Project } from '../support/project.js';

const READING = [
  'discover_gate_packs',
  'validate_document',
  'inspect_evidence',
  'read_report',
  'verify_report',
  'plan_sample_size',
];
const RUNNING = [
  'summarize_release',
  'evaluate_gates',
  'build_execution_package',
  'run_sensitivity_replay',
  'audit_change',
  'run_qualification',
];
const RECORDING = ['resolve_binding', 'begin_change', 'verify_execution_package'];
const NAMES = [...READING, ...RUNNING, ...RECORDING];
const toolsNamedIn = (text) => text.match(/\b[a-z]+(_[a-z]+)+\b/g);

test('the catalogue is fifteen small, plain, annotated tools with stable schemas', async () => {
  const { tools } = await (await Project.create().connect()).client.listTools();
  expect(tools.map(({ name }) => name).sort()).toEqual(NAMES.toSorted());
  const shown = tools.map(({ name, description, inputSchema }) => ({ name, description, inputSchema }));
  expect(Buffer.byteLength(JSON.stringify(shown))).toBeLessThan(14_000);
  for (const { name, inputSchema, outputSchema, annotations } of tools) {
    expect(JSON.stringify([inputSchema, outputSchema]), name).not.toMatch(
      /"(anyOf|oneOf|allOf|\$ref|\$defs)":|"type":\[/,
    );
    expect(inputSchema, name).toMatchObject({ type: 'object', additionalProperties: false });
    for (const property of Object.values(inputSchema.properties)) expect(property, name).toHaveProperty('type');
    expect(annotations, name).toMatchObject({
      readOnlyHint: READING.includes(name),
      openWorldHint: RUNNING.includes(name),
      destructiveHint: false,
    });
    // Wording may change freely; the shape is the contract.
    const shape = JSON.stringify({ inputSchema, outputSchema }, (key, value) =>
      key === 'description' && typeof value === 'string' ? undefined : value,
    );
    expect(JSON.parse(shape)).toMatchSnapshot(name);
  }
});

test('the instructions say in a few lines when to call what', async () => {
  const instructions = (await Project.create().connect()).client.getInstructions();
  expect(instructions.length).toBeLessThan(1_200);
  expect(instructions).toMatch(/Before you say "done", call evaluate_gates.*needsHuman, stop/s);
  expect(NAMES).toEqual(expect.arrayContaining(toolsNamedIn(instructions)));
});

test('each prompt has the agent select, explain, ask and report', async () => {
  const { client } = await Project.create().connect();
  const { prompts } = await client.listPrompts();
  expect(prompts.map(({ name }) => name)).toEqual(['verify_change', 'qualify_release', 'hand_off_work']);
  for (const { name } of prompts) {
    const { text } = (await client.getPrompt({ name, arguments: { goal: 'Fix\nrefunds' } })).messages[0].content;
    for (const step of ['"Fix refunds"', 'Select packs', 'material changes', 'ask a person', 'digest'])
      expect(text).toContain(step);
    expect(NAMES).toEqual(expect.arrayContaining(toolsNamedIn(text)));
  }
  await expect(client.getPrompt({ name: 'absent' })).rejects.toMatchObject({ code: -32602 });
  await expect(client.callTool({ name: 'approve' })).rejects.toMatchObject({ code: -32602 });
});

describe('resources', () => {
  test.each([1, 2])('are listed, read and completed over stdio with SDK %i', async (sdk) => {
    const project = Project.create({ 'gatewright.yaml': { protect: ['gold'] } });
    const { client, call } = await project.write({ 'out/evals.jsonl': evalRows(36, 36) }).serve({ sdk });
    const textOf = async (uri) => (await client.readResource({ uri })).contents[0].text;
    const read = async (uri) => JSON.parse(await textOf(uri));
    const { report, binding, uri } = await call('evaluate_gates', {
      packs: ['core:evals/pass-rate'],
      evidence: ['out/evals.jsonl'],
    });
    const { release } = await call('summarize_release', { reports: [report] });
    expect(await read(uri)).toMatchObject({ decision: 'PROMOTE', report: { kind: 'GateReport' } });
    expect((await read('gatewright://policy')).policy).toEqual({ protect: ['gold'] });
    expect((await read(`gatewright://bindings/${binding}`)).kind).toBe('GateBinding');
    expect((await read('gatewright://packs/core%3Atests%2Fpassing')).metadata.id).toBe('core:tests/passing');

    const listed = (await client.listResources()).resources.map((resource) => resource.uri);
    const paths = [
      'policy',
      'packs/core:tests/passing',
      'schemas/GatePack',
      `bindings/${binding}`,
      `releases/${release}`,
    ];
    expect(listed).toEqual(expect.arrayContaining([uri, ...paths.map((path) => `gatewright://${path}`)]));
    for (const one of listed) expect(await textOf(one), one).not.toContain(project.home);

    const { resourceTemplates } = await client.listResourceTemplates();
    const cases = [
      ['packs', 'id', 'core:tests/p', ['core:tests/passing', 'core:tests/proven']],
      ['bindings', 'digest', 'sha', [binding]],
      ['reports', 'digest', report.slice(0, 12), [report]],
      ['packages', 'digest', '', []],
      ['releases', 'digest', release.slice(7, 12), [release]],
      ['schemas', 'name', 'GateP', ['GatePack']],
    ];
    expect(resourceTemplates).toHaveLength(cases.length + 1);
    for (const [at, [family, name, value, values]] of cases.entries()) {
      const template = `gatewright://${family}/{${name}}`;
      expect(resourceTemplates[at].uriTemplate).toBe(template);
      const { completion } = await client.complete({
        ref: { type: 'ref/resource', uri: template },
        argument: { name, value },
      });
      expect(completion.values).toEqual(values);
    }
  });

  test('that do not exist are refused by code', async () => {
    const { client } = await Project.create().connect();
    for (const path of [
      'schemas/../package',
      'schemas/constructor',
      'constructor/name',
      'packs/core:absent',
      'bindings/src/app.js',
      'reports/../../signing-key.pem',
      `reports/sha256:${'0'.repeat(64)}`,
    ])
      await expect(client.readResource({ uri: `gatewright://${path}` }), path).rejects.toMatchObject({
        code: expect.toBeOneOf([-32002, -32602]),
        message: expect.stringMatching(/-(unknown|not-found): /),
      });
  });
});

test('a call that runs a command reports progress', async () => {
  const script = `setTimeout(() => require('node:fs').writeFileSync('junit.xml', '${junit({ adds: 'passed' })}'), 300)`;
  const commands = { test: { argv: [process.execPath, '-e', script], outputs: ['junit.xml'] } };
  const { client } = await Project.create({ 'gatewright.yaml': { commands } }).connect();
  const seen = [];
  const args = { packs: ['core:tests/passing'], run: ['test'] };
  await client.callTool({ name: 'evaluate_gates', arguments: args }, undefined, {
    onprogress: (one) => seen.push(one),
  });
  expect(seen.map(({ progress }) => progress)).toEqual(seen.map((_, at) => at + 1));
  expect(seen.map(({ message }) => message).join()).toContain('test');
});
