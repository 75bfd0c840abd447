import { expect, test } from 'vitest';
import { renderBrief } from '../../src/render/brief.js';
import { Project } from '../support/project.js';

test('a person at a terminal is told to approve, and not to ask a person', async () => {
  const project = Project.create({ 'gatewright.yaml': { protect: ['gold.txt'] } }).write({ 'gold.txt': 'a\n' });
  const { json } = await project.cli(['evaluate']);
  expect(json.next.at(-1)).toMatch(/^Stop and ask a person/);
  expect(renderBrief(json, false)).toMatch(
    /If you meant this, run `gatewright approve sha256:\w+` with the same --state/,
  );
  expect((await project.cli(['verify'])).json).toMatchObject({ genuine: true, decision: json.decision });
});
