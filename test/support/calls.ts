import { fakeLab, questionOn, ran, withUnits } from './experiments.js';

// A lab in which calls are answered by plain functions.

const PLAN = /JSON\.parse\((".*")\)\);/;

export const notesOf = (kind, entries) => entries.map((entry) => `${kind} ${JSON.stringify(entry)}\n`).join('');

function outcomeOf(code, { args }, repeats) {
  try {
    const value = code(...args, repeats);
    return value?.unknown || value?.drew ? value : { value };
  } catch ({ name, message }) {
    return { error: name, message, own: name === 'RangeError' };
  }
}

const replayOf = (code) => (spec) => {
  const { calls, repeats } = JSON.parse(JSON.parse(spec.edits.map(({ text }) => PLAN.exec(text)?.[1]).find(Boolean)));
  return ran(
    {},
    {
      notes: notesOf(
        'outcome',
        calls.map((call, at) => ({ at, outcome: outcomeOf(code, call, repeats) })),
      ),
    },
  );
};

export const source = (body) => ({ 'src/a.js': `export function f(x) {\n  ${body}\n}\n` });
const TESTS = { 'test/a.test.js': "test('a', () => assert.equal(f(7), 14));\n" };

/** Asks an experiment about a change from `old` to `now`, whose test calls the function with each of `seeds`. */
export async function askAbout(
  experiment,
  { old, now, body = 'return x + x;', seeds = [7], noted = {}, trials = {}, ...more },
) {
  const base = { ...source('return x * 2;'), ...TESTS };
  const question = await withUnits(questionOn({ base, files: source(body), intent: 'refactor', ...more }));
  const direct = seeds.map((seed) => {
    const call = { fn: 'src/a.js#f', args: [seed] };
    return { units: [0], from: ['/tree/test/a.test.js'], call, seen: outcomeOf(now, call, 1), ...noted };
  });
  const lab = fakeLab({
    calls: ran({ a: 'pass' }, { notes: notesOf('call', direct) }),
    old: replayOf(old),
    new: replayOf(now),
    ...trials,
  });
  return { ...(await experiment(question, lab)), lab };
}
