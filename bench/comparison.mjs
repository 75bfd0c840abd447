// What the comparison of old and new behaviour adds to a verdict, in time and in memory.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { node } from './cli.mjs';
import { ensure, print, race, range, workspace } from './workbench.mjs';

const slugOf = (separator) =>
  `export function slug(text, most) {\n  return text.trim().toLowerCase().split(/\\W+/).slice(0, most).join(${separator});\n}\n`;

const suiteOf = (body) => `import assert from 'node:assert/strict';
import { test } from 'node:test';
import { slug } from '../src/slug.js';
${body}`;

/** A refactor of a small library, under one floor. */
async function refactored(floor, tests, grant = {}) {
  const place = workspace({
    'package.json': { type: 'module' },
    '.gitignore': 'junit.xml\n',
    'src/slug.js': slugOf("'-'"),
    ...tests,
    'gatewright.yaml': {
      gates: { floors: [{ use: floor }] },
      commands: {
        test: {
          argv: ['node', '--test', '--test-reporter=junit', '--test-reporter-destination=junit.xml'],
          outputs: ['junit.xml'],
        },
      },
      evidence: { tests: { run: ['test'], testFiles: ['test/**'], grant } },
    },
  });
  const call = await place.serve();
  let edits = 0;
  async function evaluate() {
    place.write({ 'src/slug.js': `// edit ${edits++}\n${slugOf("'_-'[1]")}` });
    const result = await call('evaluate_gates', { intent: 'refactor' });
    ensure(result.decision === 'PROMOTE', JSON.stringify(result));
    return result;
  }
  return { place, evaluate };
}

export async function comparison() {
  const rows = (file) =>
    range(20, (at) => `assert.equal(slug('Part ${file} of ${at} Things', 3), 'part-${file}-of');`).join('');
  const waits = 'await new Promise((done) => setTimeout(done, 350));';
  const tests = Object.fromEntries(
    range(12, (at) => [`test/${at}.test.js`, suiteOf(`test('${at}', async () => { ${waits} ${rows(at)} });`)]),
  );
  const compared = await refactored('core:tests/same-behaviour', tests);
  const plain = await refactored('core:tests/base-tests', tests);
  let calls = 0;
  const [withIt, without, bare] = await race(
    3,
    async () => {
      calls = (await compared.evaluate()).comparison.calls;
    },
    plain.evaluate,
    () => ensure(node(['--test'], { cwd: plain.place.root }).status === 0, 'the bare suite'),
  );
  const detail = `${Math.round(withIt - without)} ms for ${calls} calls; the suite takes ${Math.round(bare)} ms`;
  print(
    'Capture and both replays, against 1.5 runs of the suite and three seconds',
    (withIt - without) / (1.5 * bare + 3000),
    1,
    'x',
    detail,
  );

  const log = join(workspace({ peaks: '' }).root, 'peaks');
  const busy = suiteOf(`import { appendFileSync } from 'node:fs';
test('many', () => {
  for (let at = 0; at < 1e7; at++) slug('A' + at, 2);
  appendFileSync(${JSON.stringify(log)}, process.resourceUsage().maxRSS + ' ');
  assert.equal(slug('A b', 2), 'a-b');
});`);
  const many = await refactored('core:tests/same-behaviour', { 'test/many.test.js': busy }, { paths: [log] });
  ensure((await many.evaluate()).comparison.calls > 0, 'the calls were captured');
  const peaks = readFileSync(log, 'utf8')
    .trim()
    .split(' ')
    .map((kiB) => kiB / 1024);
  print(
    'Peak memory of a suite that makes ten million calls, while they are captured',
    Math.max(...peaks),
    300,
    ' MiB',
    `${Math.round(peaks[0])} MiB without`,
  );
}
