const unescaped = (step: string) => step.replaceAll('~1', '/').replaceAll('~0', '~');
const escaped = (key: string) => key.replaceAll('~', '~0').replaceAll('/', '~1');

const membersOf = (value: unknown): [string, unknown][] =>
  typeof value === 'object' && value !== null ? Object.entries(value) : [];

/** What a pointer leads to, with each place. Where a step finds nothing, `lacks` is that step and `value` what it was looked for in. */
export function follow(document: unknown, pointer: string): { place: string; value: unknown; lacks?: string }[] {
  let found: ReturnType<typeof follow> = [{ place: '', value: document }];
  for (const step of pointer.split('/').slice(1)) {
    found = found.flatMap((one) => {
      const members =
        one.lacks === undefined ? membersOf(one.value).filter(([key]) => step === '*' || key === unescaped(step)) : [];
      return members.length > 0
        ? members.map(([key, value]) => ({ place: `${one.place}/${escaped(key)}`, value }))
        : { lacks: step, ...one };
    });
  }
  return found;
}

/** The numbers of a document with their pointers, nearest the top first. */
export function numbersIn(document: unknown, most: number): { pointer: string; value: number }[] {
  const numbers: ReturnType<typeof numbersIn> = [];
  const pending = [{ pointer: '', value: document }];
  for (const { pointer, value } of pending) {
    if (typeof value === 'number') numbers.push({ pointer, value });
    if (numbers.length === most) break;
    for (const [key, member] of membersOf(value))
      pending.push({ pointer: `${pointer}/${escaped(key)}`, value: member });
  }
  return numbers;
}
