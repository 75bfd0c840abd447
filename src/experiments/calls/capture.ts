import * as z from 'zod';
import { isProduct } from '../../change/units.js';
import { bySize, distinctBy } from '../../core/order.js';
import { tallyIn } from '../../evidence/test-run.js';
import type { Call, Outcome } from '../../languages/calls/values.js';
import { callSchema, outcomeSchema } from '../../languages/calls/values.js';
import { tailsOf } from '../../languages/language.js';
import { languageOf } from '../../languages/languages.js';
import { MOST_PARSED_LENGTH, matchesIn } from '../../languages/parser.js';
import { PROOFS } from '../../verdict/details.js';
import type { Question } from '../experiment.js';
import { wrongExpectations } from '../live-checks.js';
import { entriesIn } from '../noted.js';
import { testFilesOf } from '../selection.js';
import type { Edit, TrialResult, TrialSpec } from '../trial.js';
import { RISKY_CONTROL } from '../trial.js';

// One run that records the calls which tests make of the product, and tries their assertions. Its results count for nothing.

/** A call that a test made directly, and that ran changed code. */
export interface Direct {
  /** By their places in `code.altered`. */
  units: number[];
  /** The file of that test, if it is known. */
  host: string | undefined;
  /** Undefined if it cannot be made again, for the reason in `unfit`. */
  call?: Call | undefined;
  seen?: Outcome | undefined;
  unfit?: string | undefined;
}

export type Seed = Direct & { call: Call };

const MOST_WATCHED = 400;

/** Python would order its sets in another way in each process. */
export const STEADY = { PYTHONHASHSEED: '0' };

export const notationOf = (path: string) => languageOf(path)?.calls?.notation;

function sharedDepth(a: string, b: string): number {
  const folders = b.split('/');
  return a === b ? Infinity : a.split('/').findIndex((name, at) => name !== folders[at]);
}

/** The source in the languages of the change, nearest to it first. */
export function watchedFiles({ files, code }: Question): string[] {
  const changed = [...new Set(code.altered.map(({ path }) => path))].slice(0, MOST_WATCHED / 4);
  const notations = new Set(changed.map(notationOf));
  return files.source
    .filter((path) => notationOf(path) && notations.has(notationOf(path)) && isProduct(path))
    .map((path) => ({ path, distance: 1 / (1 + Math.max(...changed.map((other) => sharedDepth(path, other)))) }))
    .sort((a, b) => a.distance - b.distance)
    .slice(0, MOST_WATCHED)
    .map(({ path }) => path);
}

/** Rewrites a file for the capture, or without `marks` for a replay. */
export async function watching(path: string, text: string, marks?: [string, number][]): Promise<Edit[]> {
  const language = text === '' || text.length > MOST_PARSED_LENGTH ? undefined : languageOf(path);
  const calls = language?.calls;
  if (!language || !calls) return [];
  const matches = calls.query ? await matchesIn(language, text, calls.query) : [];
  const watched = calls.watched({ path, text, matches, marks: marks ?? [], isCapture: marks !== undefined });
  return watched === text ? [] : [{ kind: 'write', path, text: watched }];
}

/** The files of the tests that prove the work or whose expectation changed, as far as that can be told. */
export function provingFiles(question: Question): string[] {
  const { found, own, diffs } = question;
  const names = [...(found[PROOFS] ?? []), ...(found['expectation-changed'] ?? [])].map(({ name }) => name);
  if (names.length === 0) return [];
  const all = testFilesOf(question);
  const dotted = (text: string) => text.replaceAll('/', '.');
  const isOf = (path: string, name: string) =>
    path.endsWith(tallyIn(own, name).file ?? '\0') || dotted(name).includes(dotted(path.replace(/\.\w+$/, '')));
  const known = all.filter(
    (path) => names.some((name) => isOf(path, name)) || diffs.tests.some((diff) => diff.path === path),
  );
  return known.length > 0 ? known : all;
}

/** The test files whose assertions are tried: those that prove the work, and then those that name what changed. */
export function checkedFiles(question: Question): string[] {
  const { code, files } = question;
  const words = code.altered.flatMap(({ name, path }) => [name.replace(/.*\./, ''), path.replace(/.*\/|\.\w+$/g, '')]);
  const all = testFilesOf(question);
  const naming = all.filter((path) => words.slice(0, 40).some((word) => files.read(path).includes(word)));
  return [...new Set([...provingFiles(question), ...naming, ...all])];
}

export async function captureSpec(question: Question): Promise<TrialSpec> {
  const { code, files } = question;
  const edits = await wrongExpectations({ paths: checkedFiles(question), read: files.read });
  const marks = code.altered.flatMap(({ path, runBy, isNew }, unit) => {
    const names = runBy();
    return (names.length > 0 || isNew ? names : ['']).map((name) => ({ path, name, unit }));
  });
  for (const path of watchedFiles(question)) {
    const own = marks.filter((mark) => mark.path === path || mark.name === '');
    edits.push(
      ...(await watching(
        path,
        files.read(path),
        own.map(({ name, unit }) => [name, unit]),
      )),
    );
  }
  return { ...RISKY_CONTROL, name: 'calls', edits, env: STEADY };
}

const notedSchema = z.object({
  units: z.array(z.number()),
  from: z.array(z.string()),
  call: callSchema.optional(),
  seen: outcomeSchema.optional(),
  unfit: z.string().optional(),
});

export function directCallsIn(capture: TrialResult, question: Question): Direct[] {
  const source = new Set(question.files.source);
  const tests = new Set(question.files.tests);
  const hosts = new Set(testFilesOf(question));
  const isKnown = (path: string) => source.has(path) || tests.has(path);
  const direct = entriesIn(capture, 'call', notedSchema).flatMap(({ from, ...noted }) => {
    const callers = from
      .filter((file) => !/node_modules|site-packages/.test(file))
      .flatMap((file) => tailsOf(file).find(isKnown) ?? []);
    return source.has(callers[0] ?? '') ? [] : { ...noted, host: callers.find((path) => hosts.has(path)) };
  });
  // Processes write side by side, so the order of their notes is chance.
  const keyOf = ({ call, unfit, host, units }: Direct) => JSON.stringify([call ?? unfit, host, units]);
  return bySize(distinctBy(direct, keyOf), keyOf);
}
