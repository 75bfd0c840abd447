import { expect, test } from 'vitest';
import { Project } from '../support/project.js';

const replay = {
  plan: 'plans/input.json',
  ruleset: 'ruleset.json',
  binding: 'binding.json',
  result: 'result.json',
  input: 'input.json',
};

test.each([
  ['run_qualification', 'qualified-service', { plan: 'release' }, { decision: 'HOLD', needsHuman: true }],
  ['run_sensitivity_replay', 'support-routing', replay, { status: 'completed', budget: { backendCalls: 1 } }],
])('%s answers pending, and the same call picks up its one run', async (tool, sample, args, finished) => {
  const agent = await Project.create({}, `fixtures/${sample}`).connect({ patienceMs: 5 });
  let result = await agent.call(tool, args);
  expect(result.pending).toBe(true);
  while (result.pending) result = await agent.call(tool, args);
  expect(result).toMatchObject(finished);
});
