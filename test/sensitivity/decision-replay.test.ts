import { describe, expect, test } from 'vitest';
import * as z from 'zod';
import { analyzeDecisionSensitivity } from '../../src/index.js';
import { completePlan } from '../../src/sensitivity/plan.js';
import { QueryBudget } from '../../src/sensitivity/query-budget.js';
import { pinOf } from '../../src/sensitivity/ruleset.js';
import { digest, readJson, routing } from '../support/decisions.js';
import { Project } from '../support/project.js';

const TOOL = 'run_sensitivity_replay';
const FILES = { ruleset: 'ruleset.json', binding: 'binding.json', result: 'result.json', input: 'input.json' };
const ROUTE = '/binding/spec/evaluations/topic';
const MINIMUM = `${ROUTE}/targets/0/acceptance/minimumBps`;
const OUTCOME = '/ruleset/spec/rules/0/outcome';
const variants = (path, ...values) => values.map((value, at) => ({ id: `v${at}`, changes: [{ path, value }] }));
const draft = (path, ...values) => ({
  analysisKind: path.startsWith('/input') ? 'input-reevaluation' : 'policy-replay',
  variants: variants(path, ...values),
});
const DOMAINS = Object.entries({
  [MINIMUM]: [6000, 6500, 7000, 9000],
  [OUTCOME]: ['general-queue', 'https://example.invalid', { action: 'refund' }, { apiToken: 1 }, { model: 'm' }],
  [`${ROUTE}/fallbackOn`]: [['timeout']],
  [`${ROUTE}/targets/1/acceptance/minimumBps`]: [9000],
  '/ruleset/spec/rules/9/priority': [1],
  '/input/tier': ['free', 'enterprise'],
  '/input/text': ['hello', 'goodbye'],
}).map(([path, values]) => ({ path, values }));

async function bench(sensitivity = {}, files = {}) {
  const policy = {
    commands: { route: { argv: [process.execPath, 'route.mjs'] } },
    sensitivity: {
      evaluator: 'route',
      pathDomains: DOMAINS,
      ...sensitivity,
      probeControl: { windowSeconds: 2 ** 40, ...sensitivity.probeControl },
    },
  };
  const project = Project.create({ 'gatewright.yaml': policy, ...files }, 'fixtures/support-routing');
  const agent = await project.connect();
  const replay = (plan, documents = FILES) => agent.call(TOOL, { plan, ...documents });
  const stored = async ({ uri }) => (await agent.client.readResource({ uri })).contents[0].text;
  return { project, agent, replay, stored };
}

describe('decision replay', () => {
  test('the sample shows a threshold replay, an outcome change, an input change and a control', async () => {
    const agent = await Project.create({}, 'fixtures/support-routing').connect();
    for (const [name, backendCalls, rows] of [
      ['threshold', 0, [{ changed: false }, { changed: true, deltas: { status: 'review', acceptanceChanged: true } }]],
      ['outcome', 0, [{ changed: true, inference: 'reused-stored-evidence', deltas: { ruleChanged: false } }]],
      ['input', 1, [{ changed: true, inference: 'new-invocation', deltas: { firstChangedRule: 'enterprise' } }]],
      ['control', 0, [{ changed: false, kind: 'unchanged-control', inference: 'deduplicated-control' }]],
    ]) {
      expect(await agent.call(TOOL, { plan: `plans/${name}.json`, ...FILES })).toMatchObject({
        status: 'completed',
        actionAuthorization: 'not-authorized',
        semantics: 'associative-sensitivity-not-causal',
        budget: { backendCalls },
        rows,
      });
    }
  });

  test('it is off without approved domains, and refuses a result that its sources do not give', async () => {
    const off = await Project.create().connect();
    expect(await off.refusal(TOOL, { plan: draft(MINIMUM, 9000), ...routing() })).toMatch(/^sensitivity-disabled/);
    const { agent } = await bench();
    for (const edit of [
      ({ result }) => Object.assign(result, { outcome: 'general-queue' }),
      ({ input }) => Object.assign(input, { tier: 'enterprise' }),
      ({ observed }) => Object.assign(observed.uncertainty, { confidence: 0.1 }),
    ])
      expect(await agent.refusal(TOOL, { plan: draft(MINIMUM, 9000), ...routing(edit) })).toMatch(/^replay-mismatch/);
  });

  test('a plan that is unsafe or widens the policy is rejected, and costs no budget', async () => {
    const unsafe = ['/ruleset/spec/composition', `${ROUTE}/targets/0/model`, '/input/accountId', '/input/__proto__/x'];
    const pathDomains = [...DOMAINS, ...unsafe.map((path) => ({ path, values: ['any'] }))];
    const { replay } = await bench({
      pathDomains,
      privacy: { summaryPrecisionBps: 500 },
      probeControl: { maxReportsPerWindow: 1 },
    });
    const only = (path, ...values) => ({ ...draft(path, ...values), allowedPaths: [path] });
    const good = only(MINIMUM, 9000);
    for (const [plan, reason] of [
      [only(MINIMUM, 8000), 'outside its domain'],
      [{ ...good, variants: variants(OUTCOME, 'general-queue') }, 'not an approved path'],
      [
        { ...good, pathDomains: [{ path: MINIMUM, values: [9000, 8000], sensitivity: 'internal' }] },
        'does not approve',
      ],
      [{ ...good, pathDomains: [{ path: MINIMUM, values: [9000], sensitivity: 'public' }] }, 'internal in the policy'],
      [{ ...good, probeControl: { maxReportsPerWindow: 2 } }, 'above the policy'],
      [{ ...good, budgets: { maxVariants: 128 } }, 'above the policy'],
      [{ ...good, budgets: { maxBackendCalls: 1 } }, 'no backend calls'],
      [{ ...good, privacy: { summaryPrecisionBps: 1 } }, 'multiple of the policy'],
      [{ ...only(MINIMUM, 6500), privacy: { summaryPrecisionBps: 1000 } }, 'not a multiple'],
      [{ ...only(MINIMUM, 6000, 6500, 9000), privacy: { differencing: 'deny' } }, 'differencing'],
      [{ ...good, actor: { principalId: 'other' } }, 'authenticated'],
      [{ ...good, sourceSubject: { projectId: 'other' } }, 'another project'],
      [{ ...good, mode: 'disabled' }, 'disabled'],
      [{ ...good, authorization: { expiresAt: '2001-01-01T00:00:00Z' } }, 'expired'],
      [{ ...good, authorization: { authorizedActions: ['refund'] } }, 'authorizedActions'],
      [{ ...good, variants: [...good.variants, ...good.variants] }, 'same id'],
      [{ ...good, variants: [{ ...good.variants[0], id: 'baseline-1' }] }, 'baseline-'],
      [only(OUTCOME, 'https://example.invalid'), 'a URL'],
      [only(OUTCOME, { action: 'refund' }), 'unauthorised action'],
      [only(OUTCOME, { apiToken: 1 }), 'secret'],
      [only(OUTCOME, { model: 'm' }), 'identity'],
      [only('/ruleset/spec/rules/9/priority', 1), 'no parent'],
      [only(unsafe[0], 'any'), 'cannot change'],
      [only(unsafe[1], 'any'), 'authority'],
      [only(unsafe[2], 'any'), 'membership'],
      [{ ...only('/input/tier', 'free'), privacy: { egress: 'metadata-only' } }, 'no-external-egress'],
    ]) {
      const { status, rows, warnings } = await replay(plan);
      expect([status, rows, warnings.join()]).toEqual(['rejected', [], expect.stringContaining(reason)]);
    }
    expect((await replay(good)).status).toBe('completed');
  });

  test('a row that needs an unobserved value is unreplayable', async () => {
    const { replay } = await bench();
    const second = ({ route }) => {
      route.targets.push({ ...structuredClone(route.targets[0]), model: 'keywords-2' });
      route.fallbackOn = ['low-confidence'];
    };
    const fellBack = (parts) => {
      second(parts);
      const [attempt] = parts.observed.attempts;
      parts.observed.attempts = [
        { ...attempt, status: 'abstained', reason: 'low-confidence' },
        { ...attempt, requestedModel: 'keywords-2' },
      ];
    };
    const abstained =
      (distribution) =>
      ({ observed, result }) => {
        Object.assign(observed, { status: 'abstained', reason: 'low-confidence' });
        delete observed.value;
        Object.assign(observed.uncertainty, { confidence: 0.65, distribution });
        Object.assign(result, {
          status: 'review',
          reason: 'evaluation-failed',
          outcome: 'manual-triage',
          matchedRules: [],
        });
      };
    for (const [plan, edit, changed] of [
      [draft(`${ROUTE}/fallbackOn`, ['timeout']), undefined],
      [draft(MINIMUM, 9000), ({ observed }) => Object.assign(observed.attempts[0], { adapterVersion: '9' })],
      [draft(MINIMUM, 9000), second],
      [draft(MINIMUM, 6000), fellBack],
      [draft(MINIMUM, 6000), abstained(null)],
      [draft(MINIMUM, 6000), abstained({ billing: 0.65, other: 0.35 }), true],
      [draft(MINIMUM, 9000), abstained(null), false],
      [draft(`${ROUTE}/targets/1/acceptance/minimumBps`, 9000), fellBack, true],
    ]) {
      const {
        rows: [row],
        warnings,
      } = await replay(plan, routing(edit));
      const unknown = changed === undefined;
      expect([row.changed, row.inference === 'unreplayable', warnings.includes('unreplayable-rows-present')]).toEqual([
        changed,
        unknown,
        unknown,
      ]);
    }
  });

  test('repeats are labelled, ceilings keep finished rows, and values cannot be guessed from the report', async () => {
    const { replay, stored } = await bench();
    const plan = { ...draft('/input/text', 'hello', 'goodbye'), baselineStability: { repeats: 2 } };
    const result = await replay({ ...plan, budgets: { maxBackendCalls: 3 } });
    const repeat = { kind: 'baseline-stability', changed: false };
    expect(result).toMatchObject({
      status: 'partial',
      budget: { backendCalls: 3, exhausted: true },
      rows: [repeat, repeat, { changed: true, deltas: { distributionDistanceBps: 6000 } }],
    });
    const text = await stored(result);
    for (const secret of ['hello', digest('hello').slice(7), 'billing-queue', digest('billing-queue').slice(7)])
      expect(text).not.toContain(secret);
    expect(await replay({ ...plan, budgets: { maxTokens: 0 } })).toMatchObject({
      status: 'budget-exhausted',
      rows: [],
    });
  });

  test("an evaluator's fault keeps earlier rows, is charged, and leaves none of its text", async () => {
    const { project, replay, stored } = await bench();
    const source = project.read('route.mjs');
    for (const [fault, warnings] of [
      ["throw new Error('PRIVATE');", ['evaluator-failed', 'spend-unknown-reserved']],
      ['console.log(\'"PRIVATE"\'); process.exit();', ['evaluator-result-malformed', 'spend-unknown-reserved']],
      ["observed.invocationId = 'PRIVATE';", ['evaluator-lineage-mismatch']],
      ['observed.attempts = [];', ['evaluator-lineage-mismatch', 'spend-unknown-reserved']],
      ["decision.reason = 'PRIVATE';", ['evaluator-result-inconsistent']],
    ]) {
      project.write({
        'route.mjs': source.replace('console.log(', `if (input.text === 'goodbye') { ${fault} }\nconsole.log(`),
      });
      const result = await replay(draft('/input/text', 'hello', 'goodbye'));
      expect(result).toMatchObject({
        status: 'partial',
        total: 1,
        budget: { backendCalls: 2 },
        warnings: expect.arrayContaining(warnings),
      });
      expect(await stored(result)).not.toContain('PRIVATE');
    }
    expect((await replay(draft('/input/text', 'goodbye'))).status).toBe('failed');
  });

  test('the library takes a callback, and reports its cyclic result or missing identity without throwing', async () => {
    const source = routing();
    const identity = { tenantId: 't', workspaceId: 'w', projectId: 'p', principalId: 'a' };
    const pins = { ruleset: pinOf(source.ruleset), binding: pinOf(source.binding), result: pinOf(source.result) };
    const now = new Date(0);
    const plan = completePlan(draft('/input/text', 'hello'), { pathDomains: DOMAINS }, { identity, pins, now });
    const host = { chargeProbes: async () => undefined, digestKey: new Uint8Array(32), now: () => now, runId: 'run' };
    const analyse = (change, probeIdentity) =>
      analyzeDecisionSensitivity({
        ...source,
        ...host,
        plan,
        probeIdentity,
        evaluator: ({ invocationId }) => {
          const result = structuredClone(source.result);
          for (const { spec } of [result, result.spec.evaluations.topic]) spec.invocationId = invocationId;
          return change(result);
        },
      });
    expect((await analyse((result) => result, identity)).status).toBe('completed');
    expect((await analyse((result) => result, undefined)).status).toBe('rejected');
    expect((await analyse((result) => ({ result, receiptFingerprint: 'other' }), identity)).status).toBe('failed');
    expect(await analyse((result) => Object.assign(result, { self: result }), identity)).toMatchObject({
      status: 'failed',
      budget: { backendCalls: 1 },
    });
  });

  test('a probe budget outlives restarts, new names, new purposes and new window labels', async () => {
    const { project, replay } = await bench({ probeControl: { maxPerPrincipalSubjectPath: 2 } });
    expect((await replay(draft(MINIMUM, 6000, 9000, 7000))).status).toBe('completed');
    const renamed = routing(({ ruleset, binding }) => {
      Object.assign(ruleset.metadata, { id: 'new', description: 'New.' });
      Object.assign(binding.metadata, { id: 'new', version: '2.0.0' });
      ruleset.spec.purpose = 'New.';
      ruleset.spec.inputSchema.description = 'New.';
      ruleset.spec.rules[1].id = 'new';
    });
    const plan = {
      ...draft(MINIMUM, 6500),
      id: 'new',
      purpose: 'New.',
      probeControl: { windowId: 'new' },
      sourceSubject: { subjectRef: 'new' },
    };
    expect(await (await project.connect()).call(TOOL, { plan, ...renamed })).toMatchObject({
      status: 'rejected',
      warnings: ['rejected-before-inference', expect.stringContaining('probe budget exhausted')],
    });
    expect((await replay(draft(OUTCOME, 'general-queue'))).status).toBe('completed');
  });

  test('eight processes racing on a budget of five get exactly five', async () => {
    const { project } = await bench({ probeControl: { maxReportsPerWindow: 5 } });
    const flags = Object.entries({ plan: 'plans/threshold.json', ...FILES }).flatMap(([name, path]) => [
      `--${name}`,
      path,
    ]);
    const runs = await Promise.all(Array.from({ length: 8 }, () => project.spawn(['replay', ...flags])));
    expect(runs.map(({ json, stderr }) => json?.status ?? stderr).sort()).toEqual([
      ...Array(5).fill('completed'),
      ...Array(3).fill('rejected'),
    ]);
  });
});

describe("the library's defaults", () => {
  const source = routing();
  const pins = { ruleset: pinOf(source.ruleset), binding: pinOf(source.binding), result: pinOf(source.result) };
  const answering =
    (change = (_usage) => {}) =>
    ({ invocationId }) => {
      const result = structuredClone(source.result);
      for (const { spec } of [result, result.spec.evaluations.topic]) spec.invocationId = invocationId;
      change(result.spec.evaluations.topic.spec.attempts[0].usage);
      return result;
    };
  function analyse(principalId, changes = {}, host = {}) {
    const identity = { tenantId: 't', workspaceId: 'w', projectId: 'p', principalId };
    const plan = completePlan(
      { ...draft('/input/text', 'hello'), ...changes },
      { pathDomains: DOMAINS },
      { identity, pins, now: host.now?.() ?? new Date() },
    );
    return analyzeDecisionSensitivity({ ...source, plan, probeIdentity: identity, evaluator: answering(), ...host });
  }

  test('count probes in the process, and give each run new invocation ids and a report that fits its schema', async () => {
    const twice = { probeControl: { maxReportsPerWindow: 2 } };
    const host = { runId: 'same', now: () => new Date('2026-01-01T00:30:00Z') };
    const reports = [await analyse('a', twice, host), await analyse('a', twice, host), await analyse('a', twice, host)];
    expect(reports.map(({ status }) => status)).toEqual(['completed', 'completed', 'rejected']);
    expect(reports[0].rows[0].freshInvocationId).not.toBe(reports[1].rows[0].freshInvocationId);
    const published = z.fromJSONSchema(readJson('schemas/sensitivity-report.schema.json'));
    for (const report of reports) expect(published.safeParse(report).error).toBeUndefined();
    expect((await analyse('a', twice)).status).toBe('completed');
  });

  test('refuse new probes when full, until the next window', async () => {
    const probeState = new QueryBudget({ maxEntries: 2, windowMs: 1_000 });
    const at = async (principal, ms) =>
      (await analyse(principal, {}, { probeState, now: () => new Date(ms) })).warnings.at(-1);
    const fine = 'not-action-authority';
    expect([
      await at('a', 1_000),
      await at('b', 1_000),
      await at('c', 1_999),
      await at('c', 0),
      await at('a', 1_500),
      await at('c', 2_000),
    ]).toEqual([fine, fine, 'probe state capacity exhausted', 'probe state capacity exhausted', fine, fine]);
    expect((await analyse('a', {}, { probeState: new QueryBudget({ maxEntriesPerPrincipal: 1 }) })).warnings).toContain(
      'probe principal quota exhausted',
    );
  });

  test('time out a hung evaluator, and charge its reservation', async () => {
    const report = await analyse('hung', { budgets: { deadlineMs: 200 } }, { evaluator: () => new Promise(() => {}) });
    expect(report).toMatchObject({
      status: 'failed',
      warnings: expect.arrayContaining(['spend-unknown-reserved', 'evaluator-timed-out']),
    });
    expect(report.budget.backendCalls).toBeGreaterThan(0);
  });

  test('do not call an overspent run completed, nor take an approval from the future', async () => {
    const evaluator = answering((usage) => Object.assign(usage, { inputTokens: 1e9 }));
    expect(await analyse('dear', {}, { evaluator })).toMatchObject({ status: 'partial', budget: { exhausted: true } });
    const authorization = { approvedAt: '2200-01-01T00:00:00Z', expiresAt: '2300-01-01T00:00:00Z' };
    expect((await analyse('early', { authorization })).warnings).toEqual([
      'rejected-before-inference',
      'the authorisation is dated in the future',
    ]);
  });
});

test("the tool's reply has the resources used, and a hung command is timed out", async () => {
  const { replay } = await bench();
  expect(await replay(draft('/input/text', 'hello'))).toMatchObject({
    resourceUse: { backendCalls: 1 },
    rows: [{ resourceUse: { backendCalls: 1 } }],
  });
  const hung = await bench({}, { 'route.mjs': 'console.log("{}"); setInterval(() => {}, 1000);' });
  const { status, warnings } = await hung.replay({ ...draft('/input/text', 'hello'), budgets: { deadlineMs: 500 } });
  expect([status, warnings]).toEqual([
    'failed',
    expect.arrayContaining(['spend-unknown-reserved', 'evaluator-timed-out']),
  ]);
});
