import { crc32 } from 'node:zlib';
import fc from 'fast-check';
import { zipSync } from 'fflate';
import { expect, test } from 'vitest';
import { trimmedXml } from '../../src/evidence/readers/xml-trim.js';
import { junit, nodeCommand, PASSING, Project, writes } from '../support/project.js';

const agentWith = (content) => Project.create().write({ 'out/file': content }).connect();
const inspect = async (content) => (await agentWith(content)).call('inspect_evidence', { evidence: ['out/file'] });
const judge = async (pack, content, baseline = undefined) => {
  const project = Project.create().write({ 'out/before': baseline ?? '', 'out/file': content });
  return (await project.connect()).call('evaluate_gates', {
    packs: [pack],
    evidence: ['out/file'],
    ...(baseline && { baseline: ['out/before'] }),
  });
};

test('a stray ampersand swallows no test', async () => {
  const xml =
    '<testsuite><testcase name="a &# b"><system-out>&#</system-out></testcase><testcase name="c"><failure>x && y; z</failure></testcase></testsuite>';
  expect((await judge('core:tests/passing', xml)).failures).toEqual([{ test: 'c', message: 'x && y; z' }]);
});

test('XML is trimmed the same wherever it is cut into pieces', async () => {
  const xml =
    '<a>&#; &amp; <!-- <b> --><system-out>x\n<![CDATA[ </system-out> & ]]> y</system-out><c><![CDATA[ & <system-out> ]]></c></a>';
  const trimmed = async (pieces) => {
    let text = '';
    for await (const piece of trimmedXml(pieces)) text += piece;
    return text.replaceAll(' ', '');
  };
  await fc.assert(
    fc.asyncProperty(fc.array(fc.nat(xml.length)), async (cuts) => {
      const ends = [...cuts.sort((a, b) => a - b), xml.length];
      expect(await trimmed(ends.map((end, at) => xml.slice(ends[at - 1] ?? 0, end)))).toBe(
        '<a>&amp;#;&amp;<!----><system-out>\n<![CDATA[]]></system-out><c><![CDATA[&<system-out>]]></c></a>',
      );
    }),
    { seed: 18 },
  );
});

test.each([
  ['UTF-16', (xml) => Buffer.from(`\ufeff<?xml version="1.0" encoding="UTF-16"?>${xml}`, 'utf16le')],
  ['big-endian UTF-16', (xml) => Buffer.from(`\ufeff${xml}`, 'utf16le').swap16()],
  ['ISO-8859-1', (xml) => Buffer.from(`<?xml version="1.0" encoding="ISO-8859-1"?>${xml}`, 'latin1')],
  ['UTF-8 that calls itself UTF-16', (xml) => Buffer.from(`<?xml version="1.0" encoding="utf-16"?>${xml}`)],
])('%s gives the same names', async (_, encode) => {
  expect((await judge('core:tests/passing', encode(junit({ größe: 'failure' })))).failures[0].test).toBe(
    'suite > größe',
  );
});

test.each([
  ['go test', 'PASS\nok  \tshop/cart\t0.002s\n'],
  ['NUnit', '<?xml version="1.0"?>\n<test-run result="Failed"/>'],
  ['Clover', '<coverage generated="1"><project/></coverage>'],
  ['Mocha', { stats: { suites: 1, passes: 1, failures: 0 }, tests: [] }],
  ['ESLint', [{ filePath: 'a.js', messages: [] }]],
  ['zip file', zipSync({ 'xl/workbook.xml': new Uint8Array(1) })],
])('%s is refused by name', async (name, content) => {
  expect(await (await agentWith(content)).refusal('inspect_evidence', { evidence: ['out/file'] })).toMatch(
    new RegExp(`^format-.*${name}`),
  );
});

test("eval rows that quote a runner's text are still rows", async () => {
  expect((await inspect('id,passed,output\na,true,"log:\nok 1 - fine\n1..1"\n')).files[0].counts.items).toBe(1);
});

test('a numbered shard that is absent holds, and an old report under an output glob is named', async () => {
  const green = junit({ a: 'passed' });
  const policy = {
    ...PASSING,
    commands: { test: nodeCommand(writes('out/shard-1-of-2.xml', green), ['out/*.xml']) },
    evidence: { tests: { run: ['test'] } },
  };
  const result = await (
    await Project.create({ 'gatewright.yaml': policy }).write({ 'out/shard-2-of-2.xml': green }).connect()
  ).call('evaluate_gates');
  expect(result).toMatchObject({
    decision: 'HOLD',
    next: [expect.stringContaining('no file of shard 2')],
    warnings: [expect.stringContaining('did not rewrite "out/shard-2-of-2.xml"')],
  });
});

test.each([
  [11, '', 'executed'],
  [13, '', 'file'],
  [1, 'Z', 'file'],
])('a report whose time is %i hours old, in the zone "%s", is %s', async (hours, zone, provenance) => {
  const time = new Date(Date.now() - hours * 3_600_000).toISOString().replace('Z', zone);
  const commands = {
    test: nodeCommand(writes('out/junit.xml', `<testsuite timestamp="${time}"><testcase name="a"/></testsuite>`)),
  };
  const agent = await Project.create({ 'gatewright.yaml': { ...PASSING, commands } }).connect();
  expect((await agent.call('evaluate_gates', { run: ['test'] })).provenance).toBe(provenance);
});

const trx = (results, outcome) =>
  `<TestRun xmlns="urn:x"><Results>${results}</Results><TestDefinitions><UnitTest id="1"><TestMethod className="Shop.Cart, Shop"/></UnitTest></TestDefinitions><ResultSummary outcome="${outcome}"/></TestRun>`;

test('TRX counts the rows of a data-driven test, gives messages, and holds on a failed run with no failed test', async () => {
  const error =
    '<Output><ErrorInfo><Message>Expected 1, got 2</Message><StackTrace> at Shop.Cart.Adds() in tests/Cart.cs:line 9</StackTrace></ErrorInfo></Output>';
  const rows = `<UnitTestResult testId="1" testName="Adds" outcome="Failed"><InnerResults><UnitTestResult testName="Adds (1)" outcome="Passed"/><UnitTestResult testName="Adds (2)" outcome="Failed">${error}</UnitTestResult></InnerResults></UnitTestResult>`;
  expect((await inspect(trx(rows, 'Failed'))).files[0].counts).toMatchObject({ total: 2, failed: 1 });
  expect((await judge('core:tests/passing', trx(rows, 'Failed'))).failures).toEqual([
    { test: 'Shop.Cart > Adds (2)', at: 'tests/Cart.cs:9', message: 'Expected 1, got 2' },
  ]);
  expect(
    (await judge('core:tests/passing', trx('<UnitTestResult testName="a" outcome="Passed"/>', 'Failed'))).findings,
  ).toEqual(['partial-run']);
});

test('Checkstyle names its findings, holds on an exception, and knows nothing of suppressions', async () => {
  const scan = (inner) => `<checkstyle><file name="src/app.js">${inner}</file></checkstyle>`;
  expect(
    (
      await judge('core:findings/clean', scan('<error line="3" severity="error" message="No." source="Rule"/>'))
    ).next.join(),
  ).toContain('"Rule" (src/app.js:3): “No.”');
  expect((await judge('core:findings/clean', scan('<exception>boom</exception>'))).findings).toEqual(['partial-run']);
  expect(await judge('core:findings/clean', '<checkstyle/>')).toMatchObject({
    decision: 'PROMOTE',
    warnings: expect.arrayContaining([expect.stringContaining('unknown')]),
  });
  expect((await judge('core:findings/clean', '<checkstyle/>', '<checkstyle/>')).decision).toBe('HOLD');
});

const HEADER = { status: 'success', eval: { task: 'quiz' } };
const sample = (id, question, value) => ({ id, input: `question ${question}`, scores: { match: { value } } });
const bytesOf = (value) => Buffer.from(JSON.stringify(value));

test('shuffled ids pair by what was asked, so they neither invent a regression nor hide one', async () => {
  const before = { ...HEADER, samples: [sample(1, 'a', 'C'), sample(2, 'b', 'I')] };
  expect(
    (
      await judge(
        'core:evals/no-new-failures',
        { ...HEADER, samples: [sample(1, 'b', 'I'), sample(2, 'a', 'C')] },
        before,
      )
    ).decision,
  ).toBe('PROMOTE');
  expect(
    (
      await judge(
        'core:evals/no-new-failures',
        { ...HEADER, samples: [sample(1, 'b', 'C'), sample(2, 'a', 'I')] },
        before,
      )
    ).gates[0].events,
  ).toBe(1);
  expect(
    (
      await judge(
        'core:evals/no-new-failures',
        { ...HEADER, samples: [sample(1, 'c', 'C'), sample(2, 'b', 'I')] },
        before,
      )
    ).findings,
  ).toEqual(['item-missing']);
});

/** A zip whose one sample is in zstd frames of one raw block each (RFC 8878), and says that it has `size` bytes. */
function zstdLog(size = undefined) {
  const content = bytesOf(sample(1, 'a', 'C'));
  const frame = (bytes) =>
    Buffer.from([
      0x28,
      0xb5,
      0x2f,
      0xfd,
      0x20,
      bytes.length,
      ((bytes.length << 3) | 1) & 255,
      bytes.length >> 5,
      0,
      ...bytes,
    ]);
  const zip = Buffer.from(
    zipSync(
      {
        'samples/1_epoch_1.json': Buffer.concat([frame(content.subarray(0, 9)), frame(content.subarray(9))]),
        'header.json': bytesOf(HEADER),
      },
      { level: 0 },
    ),
  );
  const entry = zip.indexOf('PK\x01\x02');
  zip.writeUInt16LE(93, entry + 10);
  zip.writeUInt32LE(crc32(content), entry + 16);
  zip.writeUInt32LE(size ?? content.length, entry + 24);
  return zip;
}

test('an Inspect archive is read through zstd, holds without its header, and may expand only so far', async () => {
  expect((await inspect(zstdLog())).files[0]).toMatchObject({ format: 'inspect', counts: { items: 1, passed: 1 } });
  const unfinished = zipSync({
    '_journal/start.json': bytesOf(HEADER),
    'samples/1_epoch_1.json': bytesOf(sample(1, 'a', 'C')),
  });
  expect((await judge('core:evals/pass-rate', unfinished)).findings).toContain('partial-run');
  const refusal = async (zip) => (await agentWith(zip)).refusal('inspect_evidence', { evidence: ['out/file'] });
  expect(await refusal(zstdLog(2 ** 27))).toMatch(/^too-large/);
  expect(await refusal(zstdLog(10))).toMatch(/^evidence-invalid/);
  expect(await refusal(zstdLog().subarray(0, 200))).toMatch(/^evidence-invalid/);
});

test.each([
  ['a SimpleCov count that is text', { RSpec: { coverage: { 'a.rb': { lines: [1, '0'] } } } }, 'line 2 of "a.rb"'],
  ['a Go profile whose lines end in CR alone', 'mode: set\rm/a.go:2.14,4.2 1 0\r', 'no known format'],
])('%s is refused, and not read as fewer lines', async (_, content, cause) => {
  expect(await (await agentWith(content)).refusal('inspect_evidence', { evidence: ['out/file'] })).toContain(cause);
});

const sarifRun = (run) => ({ version: '2.1.0', runs: [{ results: [], ...run }] });
const goEvents = (...events) => events.map((event) => `${JSON.stringify(event)}\n`).join('');

test.each([
  [
    'a CTRF summary with failures that no test has',
    'core:tests/passing',
    { results: { summary: { failed: 2 }, tests: [{ name: 'a', status: 'passed' }] } },
    'HOLD',
  ],
  [
    "a suite error that only Jest's totals show",
    'core:tests/passing',
    {
      success: true,
      numRuntimeErrorTestSuites: 1,
      testResults: [{ assertionResults: [{ title: 'a', status: 'passed' }] }],
    },
    'HOLD',
  ],
  [
    'a case that timed out',
    'core:tests/passing',
    '<testsuite><testcase name="a" status="timeout"/></testsuite>',
    'ROLLBACK',
  ],
  [
    'Go events that end at a failed build',
    'core:tests/passing',
    goEvents({ Action: 'pass', Package: 'a', Test: 'T' }, { Action: 'pass', Package: 'a' }, { Action: 'build-fail' }),
    'HOLD',
  ],
  [
    'a notification that is an error by its descriptor',
    'core:findings/clean',
    sarifRun({
      tool: { driver: { notifications: [{ id: 'crash', defaultConfiguration: { level: 'error' } }] } },
      invocations: [{ toolExecutionNotifications: [{ descriptor: { id: 'crash' } }] }],
    }),
    'HOLD',
  ],
  [
    'a rule that the invocation raises to an error',
    'core:findings/clean',
    sarifRun({
      tool: { driver: { rules: [{ id: 'R' }] } },
      invocations: [{ ruleConfigurationOverrides: [{ descriptor: { index: 0 }, configuration: { level: 'error' } }] }],
      results: [{ ruleId: 'R' }],
    }),
    'ROLLBACK',
  ],
])('%s does not promote', async (_, pack, content, decision) => {
  expect((await judge(pack, content)).decision).toBe(decision);
});
