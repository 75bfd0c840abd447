import { Client as Client2 } from '@modelcontextprotocol/client';
import { StdioClientTransport as Stdio2 } from '@modelcontextprotocol/client/stdio';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { CallToolResultSchema, ElicitRequestSchema } from '@modelcontextprotocol/sdk/types.js';
import { describe, expect, onTestFinished, test } from 'vitest';
import { countedProject } from '../support/counted.js';
import { MAIN } from '../support/project.js';
import { replace, shop } from '../support/starter.js';

const OPT_IN = { approvals: { elicitation: true } };
const APPROVE = { action: 'accept', content: { decision: 'approve' } };

async function personAt(project, sdk, answer) {
  const asked = [];
  const server = {
    command: process.execPath,
    args: [MAIN, 'serve', '--root', project.root, '--state', project.state, '--allow-commands'],
  };
  const options = {
    capabilities: { elicitation: {} },
    ...(sdk === 2 && { versionNegotiation: { mode: { pin: '2026-07-28' } } }),
  };
  const client = new (sdk === 1 ? Client : Client2)({ name: 'test', version: '1.0.0' }, options);
  client.setRequestHandler(sdk === 1 ? ElicitRequestSchema : 'elicitation/create', ({ params }) => {
    asked.push(params);
    return answer();
  });
  await client.connect(sdk === 1 ? new StdioClientTransport(server) : new Stdio2(server));
  onTestFinished(() => client.close());
  return {
    asked,
    evaluate: async () => (await client.callTool({ name: 'evaluate_gates', arguments: {} })).structuredContent,
  };
}

const edited = (policy = OPT_IN) => {
  const counted = countedProject(policy);
  counted.project.write({ 'gold/labels.txt': 'two' });
  return counted;
};

describe.each([1, 2])('with SDK %i', (sdk) => {
  test('the person sees what they approve, refusal comes first, and nothing runs twice', async () => {
    const { project, runs } = edited();
    const { asked, evaluate } = await personAt(project, sdk, () => APPROVE);
    expect(await evaluate()).toMatchObject({ decision: 'PROMOTE', approvals: [{ via: 'elicitation' }] });
    expect(asked).toMatchObject([
      {
        message: expect.stringContaining('gold/labels.txt'),
        requestedSchema: { required: ['decision'], properties: { decision: { enum: ['refuse', 'approve'] } } },
      },
    ]);
    expect(runs()).toBe(1);
  });

  test.each([{ action: 'decline' }, { action: 'accept', content: { decision: 'refuse' } }])(
    'the answer %j keeps the verdict and the command',
    async (answer) => {
      const { project, runs } = edited();
      const result = await (await personAt(project, sdk, () => answer)).evaluate();
      expect([result.decision, result.next.at(-1), runs()]).toEqual([
        'ROLLBACK',
        expect.stringContaining('gatewright approve'),
        1,
      ]);
    },
  );

  test('a client that cannot ask gets the command', async () => {
    expect(await (await edited().project.serve({ sdk })).call('evaluate_gates')).toMatchObject({
      decision: 'ROLLBACK',
      needsHuman: true,
    });
  });
});

test('a changed expectation is approved in passing', async () => {
  const project = await shop('node', (policy) => Object.assign(policy, OPT_IN));
  replace(replace(project, 'src/cart.js', 'Math.round', 'Math.floor'), 'test/discount.test.js', '846', '845');
  const { asked, evaluate } = await personAt(project, 2, () => APPROVE);
  expect((await evaluate()).decision).toBe('PROMOTE');
  expect(asked[0].message).toContain('845 !== 846');
});

test('an edit made while the person decides gets no verdict from the earlier run', async () => {
  const { project } = edited();
  const { evaluate } = await personAt(project, 1, () => project.write({ 'src/app.js': '' }) && APPROVE);
  expect(await evaluate()).toMatchObject({
    decision: 'ROLLBACK',
    next: [expect.stringContaining('has changed since')],
  });
});

test('no one is asked without the policy, or where it names reviewers', async () => {
  const key = {
    keyId: 'r',
    algorithm: 'Ed25519',
    encoding: 'spki-der-base64url',
    publicKey: 'x',
    purposes: ['approval'],
  };
  for (const policy of [{}, { ...OPT_IN, trustRoot: { keys: [key] } }]) {
    const { asked, evaluate } = await personAt(edited(policy).project, 1, () => APPROVE);
    expect([(await evaluate()).decision, asked]).toEqual(['ROLLBACK', []]);
  }
});

test('an answer that was not asked for, or that comes with forged state, approves nothing', async () => {
  const { client } = await edited().project.serve();
  const send = (more) =>
    client.request(
      {
        method: 'tools/call',
        params: { name: 'evaluate_gates', arguments: {}, inputResponses: { approval: APPROVE }, ...more },
      },
      CallToolResultSchema,
    );
  expect((await send({})).structuredContent.decision).toBe('ROLLBACK');
  await expect(send({ requestState: 'forged' })).rejects.toThrow(/requestState/);
});
