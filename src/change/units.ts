import { diffArrays } from 'diff';
import { groupBy } from '../core/order.js';
import { digestOf } from '../integrity/digest.js';
import type { Faults } from '../languages/language.js';
import { languageOf } from '../languages/languages.js';
import { MOST_PARSED_LENGTH } from '../languages/parser.js';
import type { Span } from '../languages/span.js';
import { isCode, isProductPath, isTypesOnly } from './code-files.js';
import type { Rewritable, Site } from './faults.js';
import { prologueEnd, sitesIn } from './faults.js';
import type { FileDiff } from './file-diff.js';
import type { Outline, Step } from './outline.js';
import { capturesOf, outlineOf } from './outline.js';

/** A function, method or top-level value whose code the change alters. */
export interface Unit {
  file: Rewritable;
  name: string;
  line: number;
  /** It is the same for as long as the unit's code is, whatever its comments, layout, types and place in the file. */
  digest: string;
  /** The sites in its changed statements. */
  sites: Site[];
  /** A site that runs when the unit does. */
  entry: Site;
  /** It takes the place of code that the base had, and does not only add to it. */
  isRewritten: boolean;
}

/** A function or value that may behave differently, if only because it lost a statement or moved. */
export interface Altered {
  path: string;
  name: string;
  line: number;
  /** The base has nothing of this name. */
  isNew: boolean;
  /** The functions of its file that run it. With none, any code may. */
  runBy(): string[];
}

/** What a change does to the product's code. */
export interface ChangedUnits {
  units: Unit[];
  altered: Altered[];
  /** The names of functions, classes and values that only the old code has, and that only the new code has. */
  names: { gone: string[]; fresh: string[] };
  /** Changed code that we cannot divide into units, each file with a digest of its text. */
  unparsed: { path: string; digest: string }[];
  /** Changed code that the policy excludes. */
  excluded: string[];
  /** The files in which types differ, and no code does. */
  onlyRetyped: string[];
}

const GENERATED = /@generated|do not edit|auto-?generated/i;

export const isProduct = (path: string): boolean => isCode(path) && !isTypesOnly(path) && isProductPath(path);

/** The steps that no test need notice, with all that is inside them. An `if` around nothing else is one too. */
function aridSteps({ steps, matches, stepAt }: Outline, { arid, aridUnits, environmental }: Faults): Set<Step> {
  const conditions = capturesOf(matches, 'condition').filter(({ text }) => environmental.test(text));
  const found = new Set(
    conditions.map(({ from }) => stepAt(from)).filter((step) => step && /^(el)?if\b/.test(step.text)),
  );
  const children = groupBy(steps, ({ parent }) => parent);
  for (const step of steps.toReversed()) {
    const guardsOnlyArid = /^(el)?if\b/.test(step.text) && children.get(step)?.every((child) => found.has(child));
    if (guardsOnlyArid || arid.test(step.text.slice(0, 200)) || aridUnits.test(step.unit)) found.add(step);
  }
  for (const step of steps) if (found.has(step.parent)) found.add(step);
  return new Set(steps.filter((step) => found.has(step)));
}

function unitsIn(outline: Outline, faults: Faults): Map<string, Step[]> {
  const arid = aridSteps(outline, faults);
  return groupBy(
    outline.steps.filter((step) => step.shape !== '' && !arid.has(step)),
    ({ unit }) => unit,
  );
}

/** The steps that one version of a unit has and the other lacks. Where only their nesting differs, that is the change. */
function compare(old: readonly Step[], now: readonly Step[]): { added: Step[]; removed: Step[] } {
  const comparator = (a: Step, b: Step) => a.shape === b.shape;
  const parts = diffArrays([...old], [...now], { comparator, maxEditLength: 2_000 });
  if (!parts) return { added: [...now], removed: [...old] };
  const those = (side: 'added' | 'removed') => parts.filter((part) => part[side]).flatMap(({ value }) => value);
  if (parts.some(({ added, removed }) => added || removed)) return { added: those('added'), removed: those('removed') };
  const depthIn = (steps: readonly Step[], at: number) => (steps[at]?.depth ?? 0) - (steps[0]?.depth ?? 0);
  return { added: now.filter((_, at) => depthIn(now, at) !== depthIn(old, at)), removed: [] };
}

/** A function runs with those around it. A value or a private method runs with those that name it. */
function runBy(name: string, units: ReadonlyMap<string, Step[]>): string[] {
  const isCallable = (one: string) => !one.includes('#') && units.get(one)?.some(({ isFunction }) => isFunction);
  const found = new Set([name]);
  for (const one of found) {
    const word = isCallable(one) ? '' : one.replace(/.*\./, '');
    for (const [other, steps] of units) {
      const isNamed = word !== '' && steps.some(({ shape }) => shape.includes(word));
      if (isNamed || (one.startsWith(`${other}.`) && isCallable(other))) found.add(other);
    }
  }
  return [...found].some(isCallable) ? [...found] : [];
}

async function compareFile({ path, before, after, added: lines }: FileDiff) {
  const language = Math.max(before.length, after.length) > MOST_PARSED_LENGTH ? undefined : languageOf(path);
  const faults = language?.faults;
  if (!language || !faults) return undefined;
  const old = await outlineOf(language, faults, before);
  const now = await outlineOf(language, faults, after);
  const oldUnits = unitsIn(old, faults);
  const newUnits = unitsIn(now, faults);
  const file = { path, text: after, faults, start: prologueEnd(now.matches) };
  const sites = groupBy(sitesIn(now, faults, after), ({ step }) => step);
  const isEdited = ({ line, lastLine }: Span) => lines.some(({ number }) => line <= number && number <= lastLine);
  if (capturesOf(now.matches, 'error').some(isEdited)) return undefined;
  const units = [...new Set([...oldUnits.keys(), ...newUnits.keys()])].map((name) => {
    const steps = newUnits.get(name) ?? [];
    return {
      file,
      name,
      steps,
      sites,
      isEdited,
      isNew: !oldUnits.has(name),
      runBy: () => runBy(name, newUnits),
      ...compare(oldUnits.get(name) ?? [], steps),
    };
  });
  const shapesOf = ({ steps }: Outline) => steps.map(({ shape }) => shape).join('');
  return { path, units, isOnlyRetyped: old.types !== now.types && shapesOf(old) === shapesOf(now) };
}

function namesOf(units: readonly { name: string; isNew: boolean; steps: readonly Step[] }[]): ChangedUnits['names'] {
  const namesWhere = (meets: (unit: (typeof units)[number]) => boolean) =>
    new Set(units.filter(meets).flatMap(({ name }) => name.split('.')));
  const before = namesWhere(({ isNew }) => !isNew);
  const after = namesWhere(({ steps }) => steps.length > 0);
  return {
    gone: [...before].filter((name) => !after.has(name)),
    fresh: [...after].filter((name) => !before.has(name)),
  };
}

/** Reads a statement without the names that the change drops or brings in, so that one which only follows a rename is the same. */
function withoutRenames({ gone, fresh }: ChangedUnits['names']): (shape: string) => string {
  const names = [...gone, ...fresh].filter((name) => /^\w{4,}$/.test(name));
  const pattern = new RegExp(names.sort((a, b) => b.length - a.length).join('|'), 'g');
  return (shape) => (names.length > 0 ? shape.replace(pattern, '…') : shape);
}

/** Finds the units of a change. Code that was only moved, renamed, deleted or generated is none. */
export async function unitsOf(diffs: readonly FileDiff[], excludes: readonly string[]): Promise<ChangedUnits> {
  const product = diffs.filter(({ path, before }) => isProduct(path) && !GENERATED.test(before.slice(0, 500)));
  const excluded = product.filter(({ path, added }) => added.length > 0 && excludes.includes(path));
  const unparsed: ChangedUnits['unparsed'] = [];
  const files: NonNullable<Awaited<ReturnType<typeof compareFile>>>[] = [];
  for (const diff of product.filter((one) => !excluded.includes(one))) {
    const compared = await compareFile(diff);
    if (compared) files.push(compared);
    else unparsed.push({ path: diff.path, digest: digestOf([diff.path, diff.after]) });
  }
  const compared = files.flatMap(({ units }) => units);
  const names = namesOf(compared);
  const nameless = withoutRenames(names);
  const gone = groupBy(
    compared.flatMap((unit) => unit.removed.map(({ shape }) => ({ shape, unit }))),
    ({ shape }) => nameless(shape),
  );
  const units = compared.flatMap((unit): Unit[] => {
    const { file, name, steps, isNew, added, removed } = unit;
    // Each statement that left another unit accounts for one that came into this one.
    const changed = added.filter(({ shape }) => {
      const origins = gone.get(nameless(shape)) ?? [];
      const at = origins.findIndex((origin) => origin.unit !== unit || origin.shape !== shape);
      return at < 0 || origins.splice(at, 1).length === 0;
    });
    const sitesOf = (some: readonly Step[]) => some.flatMap((step) => unit.sites.get(step) ?? []);
    const isBlunt = ({ kind }: Site) => kind !== 'fine';
    const all = sitesOf(steps).filter(isBlunt);
    // A default value is worked out elsewhere than the body.
    const entry = all.find(({ kind, step }) => kind !== 'value' || step !== steps[0]) ?? all[0];
    const [first] = changed;
    // A new attribute of a class only declares something. The code that reads it is what tests are asked about.
    const isDeclaration =
      isNew &&
      name.includes('.') &&
      steps.length === 1 &&
      all.every(({ kind, text }) => kind === 'value' && /^[\w.]+$|^(['"]).*\1$/.test(text));
    if (!first || !entry || isDeclaration) return [];
    // One new parameter does not make the defaults of the others new.
    const sites = sitesOf(changed).filter(unit.isEdited);
    return [
      {
        file,
        name,
        entry,
        line: first.line,
        digest: digestOf([file.path, name, steps.map(({ shape }) => shape)]),
        // Where the changed statements take no fault, as in a new `try`, the unit's first one stands for them.
        sites: sites.some(isBlunt) ? sites : [entry, ...sites],
        isRewritten: isNew ? gone.size > 0 : removed.length > 0,
      },
    ];
  });
  const oldNames = new Set(compared.filter(({ isNew }) => !isNew).map(({ name }) => name));
  const altered = compared.flatMap(({ file: { path }, name, steps, added, removed, runBy }): Altered[] =>
    steps[0] && added.length + removed.length > 0
      ? [{ path, name, line: (added[0] ?? steps[0]).line, isNew: !oldNames.has(name), runBy }]
      : [],
  );
  const retyped = [...files.filter((file) => file.isOnlyRetyped), ...diffs.filter(({ path }) => isTypesOnly(path))];
  return {
    units,
    altered,
    names,
    unparsed,
    excluded: excluded.map(({ path }) => path),
    onlyRetyped: retyped.map(({ path }) => path),
  };
}

/** What an intent is stated for. */
export const digestsOf = ({ units, unparsed }: ChangedUnits): string[] =>
  [...units, ...unparsed].map(({ digest }) => digest);
