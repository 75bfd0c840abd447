/** Control characters, line separators and the marks that reorder text on screen. */
const UNPRINTABLE = /[\p{Cc}\p{Cs}\u2028\u2029\u200e\u200f\u202a-\u202e\u2066-\u2069]+/gu;

/** Makes text from a user's file safe to put in one line of a message. */
export function label(text: string, length = 120): string {
  const cut = text.length > length ? `${text.slice(0, length / 2)}…${text.slice(1 - length / 2)}` : text;
  return cut.replace(UNPRINTABLE, ' ');
}

export const quote = (text: string): string => JSON.stringify(label(text));

/** Marks what a test or a tool printed as data. It needs no escapes, so it stays marked when its middle is cut out. */
export const asData = (text: string): string => `“${text.replace(/[“”]/g, '"')}”`;

export const asCode = (code: string, length = 100): string => `\`${label(code.replace(/\s*\n\s*/g, ' '), length)}\``;

export function quoteSome(names: readonly string[], most = 5): string {
  const rest = names.length > most ? ` and ${names.length - most} more` : '';
  return names.slice(0, most).map(quote).join(', ') + rest;
}

export const plural = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? '' : 's'}`;

/** One word for a POSIX shell. */
export function shellWord(text: string): string {
  return /^[\w@%+=:,./-]+$/.test(text) ? text : `'${text.replaceAll("'", `'\\''`)}'`;
}

/** Makes the paths below a folder relative to it, wherever they stand in some text. */
export function withoutRoot(text: string, root: string | undefined): string {
  if (!root || !text.includes(root)) return text;
  return text.replaceAll(`file://${root}/`, '').replaceAll(`${root}/`, '').replaceAll(`${root}\\`, '');
}

/** Base64 of a text depends on where in a group of three bytes it starts. These are the characters that its neighbours cannot change. */
export function base64Cores(bytes: Buffer): string[] {
  return [0, 1, 2].flatMap((shift) => {
    const core = Buffer.concat([Buffer.alloc(shift), bytes])
      .toString('base64')
      .slice(Math.ceil((shift * 4) / 3), Math.floor(((shift + bytes.length) * 4) / 3));
    return [core, core.replaceAll('+', '-').replaceAll('/', '_')];
  });
}
