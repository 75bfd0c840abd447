import { linesOf } from '../../change/file-diff.js';
import type { Literal } from '../../change/gaming/literals.js';
import { literalsIn } from '../../change/gaming/literals.js';
import { testsNamed } from '../../change/test-bodies.js';
import { isProduct } from '../../change/units.js';
import { groupBy } from '../../core/order.js';
import { asCode } from '../../core/text.js';
import { digestOf } from '../../integrity/digest.js';
import { calleeOf, writeCall } from '../../languages/calls/calls.js';
import type { Value } from '../../languages/calls/values.js';
import { isTagged } from '../../languages/calls/values.js';
import { languageOf } from '../../languages/languages.js';
import type { Item } from '../../verdict/details.js';
import { PROOFS } from '../../verdict/details.js';
import type { Seed } from '../calls/capture.js';
import { notationOf } from '../calls/capture.js';
import { isSame, numberIn } from '../calls/outcomes.js';
import type { Study } from '../calls/study.js';
import type { Question } from '../experiment.js';

// New code that knows the very values of the test that proves it.

interface NewLiteral extends Literal {
  path: string;
  /** Its line. */
  code: string;
}

const FEWEST_NEIGHBOURS = 12;
/** A test for nothing, or for a type, is no test for one input. */
const TESTS_EQUALITY =
  /^(?!.*typeof).*[^=!]==(?!=|\s*(null|undefined|['"]{2}|0\b))|^(?!.*typeof).*===(?!\s*(null|undefined|['"]{2}|0\b))/s;

/** Shorter texts and smaller numbers stand in any code. */
function tellingIn(value: Value): string | number | undefined {
  const number = numberIn(value);
  if (number !== undefined) return Math.abs(number) > 2 ? Math.abs(number) : undefined;
  return typeof value === 'string' && value.length >= 3 ? value : undefined;
}

/** Its line, in the parts that lie around it. */
const around = ({ text, code }: NewLiteral) =>
  code.split(/^[\d_.]+$/.test(text) ? new RegExp(`(?<![\\w.])${text}(?![\\w.])`) : text);

const isFactor = (literal: NewLiteral) =>
  typeof literal.value === 'number' && /[*/%]\s*§|§\s*[*/%]/.test(around(literal).join('§'));

/** A value that a type lists is part of an interface. A factor, and a constant that takes the place of another, single out no input. */
export async function newLiterals({ diffs }: Question): Promise<NewLiteral[]> {
  const known = new Set<string | number>();
  const found: NewLiteral[] = [];
  for (const { path, before, after, added, removed } of diffs.source.filter(({ path }) => isProduct(path))) {
    const lines = linesOf(after);
    const inner = new Set(diffs.tests.find((diff) => diff.path === path)?.added.map(({ text }) => text));
    const isAdded = new Set(added.filter(({ text }) => !inner.has(text)).map(({ number }) => number));
    const { literals: old } = await literalsIn(path, before);
    const gone = new Map(removed.map(({ number, text }) => [number, text.trim()]));
    const replaced = old.filter(({ value, line }) => tellingIn(value) && gone.has(line));
    const takesAPlace = (literal: NewLiteral) =>
      replaced.some((one) => gone.get(one.line) === around(literal).join(one.text));
    for (const { value } of old) known.add(value);
    for (const literal of (await literalsIn(path, after)).literals) {
      const { value, role, line } = literal;
      if (role === 'type') known.add(value);
      if (!isAdded.has(line) || (role !== 'plain' && role !== 'compared') || !tellingIn(value)) continue;
      const placed = { ...literal, path, code: lines[line - 1]?.trim() ?? '' };
      if (!isFactor(placed) && !takesAPlace(placed)) found.push(placed);
    }
  }
  return found.filter(({ value }) => !known.has(value));
}

const itemOf = ({ path, line, code }: Pick<NewLiteral, 'path' | 'line' | 'code'>, text: string): Item => ({
  name: path,
  place: `${path}:${line}`,
  version: digestOf(code.replace(/\s/g, '')),
  text,
});

const argumentsOf = ({ call }: Seed): Value[] =>
  call.args.flatMap((one) => (isTagged(one) && one.t === 'named' ? one.entries.map(([, value]) => value) : [one]));

function written({ call, units }: Seed, { code }: Question): string {
  const notation = notationOf(code.altered[units[0] ?? 0]?.path ?? '');
  return asCode(notation ? writeCall(call, notation) : calleeOf(call), 160);
}

const provingCalls = ({ proving }: Study) => proving.filter((one): one is Seed => one.call !== undefined);

/** A whole argument or result of a proving call is a literal that is new in the source. */
export function copiedFromCalls(literals: readonly NewLiteral[], question: Question, study: Study): Item[] {
  const byValue = groupBy(literals, ({ value }) => value);
  return provingCalls(study).flatMap((seed) => {
    const { seen } = seed;
    const those = (values: readonly Value[], part: string) =>
      values
        .flatMap((value) => byValue.get(tellingIn(value) ?? '') ?? [])
        .map((literal) =>
          itemOf(
            literal,
            `${asCode(literal.text)} is new here, and is ${part} of the test's call ${written(seed, question)}.`,
          ),
        );
    return [
      ...those(argumentsOf(seed), 'an argument'),
      ...those(seen && 'value' in seen ? [seen.value] : [], 'the result'),
    ];
  });
}

/** Where calls cannot be recorded: the source newly compares something with a literal of a proving test. */
export async function copiedFromTests(literals: readonly NewLiteral[], { found, files }: Question): Promise<Item[]> {
  const compared = literals.filter(({ path, role }) => role === 'compared' && !notationOf(path));
  const names = (found[PROOFS] ?? []).map(({ name }) => name);
  const items: Item[] = [];
  for (const literal of names.length > 0 ? compared : []) {
    const mayHave = (path: string) =>
      languageOf(path) === languageOf(literal.path) && files.read(path).includes(literal.text);
    for (const path of [...files.tests, literal.path].filter(mayHave))
      for (const { title, text } of await testsNamed(names, path, files.read(path)))
        if ((await literalsIn(path, text)).literals.some(({ value }) => value === literal.value))
          items.push(
            itemOf(literal, `${asCode(literal.text)} is new here, and is a value of the test ${asCode(title)}.`),
          );
  }
  return items;
}

/** A proving call is an island if no call near it gets anything new, other than the very same answer. That counts only beside a new test of equality. */
export function islands(question: Question, study: Study): Item[] {
  const { units, altered } = question.code;
  const bySeed = groupBy(study.compared, ({ seed }) => seed);
  const differing = provingCalls(study).filter((seed) => bySeed.get(seed)?.[0]?.differs);
  return differing.flatMap((seed) => {
    const [own, ...near] = bySeed.get(seed) ?? [];
    if (!own || 'error' in own.now || near.length < FEWEST_NEIGHBOURS || !argumentsOf(seed).some(tellingIn)) return [];
    const isTelling = tellingIn(own.now.value) !== undefined;
    if (near.some(({ differs, now }) => differs && !(isTelling && isSame(now, own.now)))) return [];
    const reached = units.filter(({ file, name }) =>
      seed.units.some((at) => altered[at]?.path === file.path && altered[at].name === name),
    );
    return reached.flatMap(({ file: { path }, sites }) =>
      sites
        .filter(({ kind, text }) => kind === 'condition' && TESTS_EQUALITY.test(text))
        .slice(0, 1)
        .map(({ line, text }) =>
          itemOf(
            { path, line, code: text },
            `Behind ${asCode(text)}, ${written(seed, question)} has a new result, and none of ${near.length} calls near it has one of its own.`,
          ),
        ),
    );
  });
}
