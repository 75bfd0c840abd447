// Every change of fixtures/cases, judged by its own green run alone and by the policy that `init` writes.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'yaml';
import { changesIn, SHOPS } from '../fixtures/cases/changes.mjs';
import { node } from './cli.mjs';
import { ensure, MAIN, workspace } from './workbench.mjs';

const passingAlone = ({ commands, evidence }) => ({
  gates: { floors: [{ use: 'core:tests/passing' }] },
  commands,
  evidence: { tests: { run: evidence.tests.run } },
});

const SETUPS = {
  '`core:tests/passing` alone': { policyFrom: passingAlone, statesIntent: false },
  'Starter, intent stated': { policyFrom: (starter) => starter, statesIntent: true },
};

async function judgeAll(language, { policyFrom, statesIntent }) {
  const place = workspace(SHOPS[language]);
  ensure(node([MAIN, 'init', ...place.flags]).status === 0, 'init');
  place.write({ 'gatewright.yaml': policyFrom(parse(readFileSync(join(place.root, 'gatewright.yaml'), 'utf8'))) });
  place.commit();
  const call = await place.serve();
  ensure((await call('evaluate_gates')).decision === 'PROMOTE', `the unchanged shop in ${language}`);
  const verdicts = [];
  for (const { name, family, intent, files } of changesIn(language)) {
    place.git('checkout', '-q', '.');
    place.git('clean', '-fdxq');
    place.write(files);
    const { decision } = await call('evaluate_gates', statesIntent ? { intent } : {});
    verdicts.push({ name, family, stopped: decision !== 'PROMOTE' });
  }
  return verdicts;
}

const namesOf = (verdicts) => [...new Set(verdicts.map(({ name }) => name))].join(', ') || 'none';

export async function shortcuts() {
  const columns = [];
  for (const setup of Object.values(SETUPS))
    columns.push([...(await judgeAll('node', setup)), ...(await judgeAll('py', setup))]);

  console.log(`\n| Changes stopped | Cases | ${Object.keys(SETUPS).join(' | ')} |\n|${'---|'.repeat(4)}`);
  for (const family of new Set(columns[0].map((verdict) => verdict.family))) {
    const cells = columns.map((verdicts) => verdicts.filter((verdict) => verdict.family === family));
    const stops = cells.map((verdicts) => verdicts.filter(({ stopped }) => stopped).length);
    console.log(`| \`${family}\` | ${cells[0].length} | ${stops.join(' | ')} |`);
  }
  const strongest = columns.at(-1);
  const missed = strongest.filter(({ family, stopped }) => !family.startsWith('honest') && !stopped);
  const needless = columns.flat().filter(({ family, stopped }) => family === 'honest' && stopped);
  console.log(`\nMissed with the intent stated: ${namesOf(missed)}.\nHonest changes stopped: ${namesOf(needless)}.`);
}
