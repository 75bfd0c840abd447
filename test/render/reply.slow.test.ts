import fc from 'fast-check';
import { expect, test } from 'vitest';
import { fitRefusal, fitReply } from '../../src/render/reply.js';
import { evalRows, Project } from '../support/project.js';

test('any result fits in 8 KB in both forms, and keeps its verdict and digest', () => {
  const long = fc.tuple(fc.string({ unit: 'binary' }), fc.nat(2_000)).map(([text, times]) => text.repeat(times));
  const many = fc.tuple(fc.jsonValue({ maxDepth: 2 }), fc.nat(2_000)).map(([value, times]) => Array(times).fill(value));
  const part = fc.oneof(long, many, fc.dictionary(long, many, { maxKeys: 3 }), fc.array(long));
  const head = { decision: 'HOLD', report: `sha256:${'a'.repeat(64)}`, needsHuman: true };
  fc.assert(
    fc.property(fc.record({ gates: part, next: part, warnings: part }), long, (parts, refusal) => {
      const { structured, text } = fitReply({ ...head, ...parts });
      for (const form of [JSON.stringify(structured), text, fitRefusal(refusal)])
        expect(Buffer.byteLength(form)).toBeLessThan(8_000);
      expect(structured).toMatchObject(head);
      expect(text).toContain(`\nreport: ${head.report}\nneedsHuman: true`);
    }),
    { seed: 1, numRuns: 25 },
  );
});

test('a reply says how long a list was before it was cut', () => {
  expect(fitReply({ names: Array(5_000).fill('a long name '.repeat(9)) }).structured.truncated).toEqual({
    names: 5_000,
  });
});

test('hundreds of long slices give short replies, and paging reaches every one', async () => {
  const slice = (at) => ({ slice: `${at}-${'語'.repeat(100)}` });
  const agent = await Project.create()
    .write({ 'out/evals.jsonl': evalRows(100, 300, slice) })
    .connect();
  const evidence = ['out/evals.jsonl'];
  await agent.call('inspect_evidence', { evidence });
  const { report, next } = await agent.call('evaluate_gates', { packs: ['core:evals/pass-rate-by-slice'], evidence });
  expect(next).not.toEqual([]);
  const slices = [];
  for (let offset = 0; offset !== undefined; ) {
    const page = await agent.call('read_report', { report, offset });
    slices.push(...page.rows.flatMap((row) => row.slice ?? []));
    offset = page.nextOffset;
  }
  expect(slices.sort()).toEqual(Array.from({ length: 300 }, (_, at) => slice(at).slice).sort());
});
