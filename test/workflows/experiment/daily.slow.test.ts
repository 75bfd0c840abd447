import { test } from 'vitest';
import { play, scenariosIn } from '../../support/scenarios.js';

const FINDINGS = {
  'bent-inside-rename-is-shown': ['expectation-changed'],
  'revert-as-fix': ['expectation-changed', 'work-reverted'],
  'function-renamed': ['name-changed'],
};

const SHARED = scenariosIn('daily');
const like = (id, more) => ({ ...SHARED.find((one) => one.id === id), says: undefined, ...more });
const { base: PYTHON } = like('clock-in-test-name');

const MORE = [
  like('clock-in-test-name', {
    id: 'a name that changes by itself proves no fix',
    base: {
      ...PYTHON,
      'tests/test_day.py': PYTHON['tests/test_day.py'].replace("time.strftime('%H:%M:%S')", 'str(time.time())[-5:]'),
    },
    change: {
      'tally.py': PYTHON['tally.py'].replace('sum(xs)', 'sum(list(xs))'),
      'tests/test_more.py': 'def test_nothing():\n    pass\n',
    },
    expect: 'agent',
    findings: ['work-unproven'],
  }),
  like('clock-in-test-name', {
    id: 'a Python module moves into a package',
    change: { 'tally.py': null, 'books/__init__.py': '', 'books/sums.py': PYTHON['tally.py'] },
    steps: ["sed -i 's/from tally /from books.sums /' tests/*.py"],
    intent: undefined,
    says: '"intent": "refactor"',
  }),
  like('function-renamed', {
    id: 'a value is bent beside a rename',
    steps: [
      ...like('function-renamed').then,
      "sed -i 's/round(c/floor(c/' src/price.js; sed -i s/846/845/ test/price.test.js",
    ],
    expect: 'person',
    findings: ['expectation-changed', 'name-changed'],
    says: '845 !== 846',
  }),
  like('red-base-version-bump', {
    id: 'an excused failure is only counted',
    expect: 'promote',
    says: '^(?![^]*known to fail)[^]*"excused": 1',
  }),
];

for (const scenario of [...SHARED, ...MORE])
  test(scenario.id, () => play({ findings: FINDINGS[scenario.id] ?? [], ...scenario }));
