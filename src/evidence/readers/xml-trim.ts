// The parser holds each CDATA section whole, and after a stray "&" it takes all up to the next ";" for an entity.

/** What tests printed. It can be of any size, and no reader wants it. */
const PRINTED = 'system-out|system-err|StdOut|StdErr';
const IN_MARKUP = new RegExp(
  String.raw`<!\[CDATA\[|<!--|<(?:${PRINTED})>|&(?!(?:#\d{1,8}|#x[\da-fA-F]{1,8}|\w{1,20});)`,
  'g',
);
const IN_PRINTED = /<!\[CDATA\[|</g;
/** No token above is longer, so one that starts before the last of a piece is whole. */
const LOOKAHEAD = 24;
const SECTION_LENGTH = 128 * 1024;

/** What is dropped leaves its line breaks, so that a fault is still reported at its own line. */
function lineBreaksIn(text: string, from: number, to: number): string {
  let count = 0;
  for (let at = text.indexOf('\n', from); at >= 0 && at < to; at = text.indexOf('\n', at + 1)) count++;
  return '\n'.repeat(count);
}

class Trimmer {
  #isPrinted = false;
  /** What ends the CDATA section or comment that is open, and how much more of it is kept. */
  #section: { end: string; room: number } | undefined;
  #rest = '';

  take(piece: string, isLast: boolean): string {
    const text = this.#rest + piece;
    const limit = isLast ? text.length : text.length - LOOKAHEAD;
    let kept = '';
    let at = 0;
    while (at < limit) {
      const step = this.#section ? this.#inSection(this.#section, text, at, limit) : this.#inText(text, at, limit);
      kept += step.kept;
      at = step.next;
    }
    this.#rest = text.slice(at);
    return kept;
  }

  #inSection(section: { end: string; room: number }, text: string, at: number, limit: number) {
    const end = text.indexOf(section.end, at);
    const stop = end < 0 ? limit : end;
    const cut = Math.min(stop, at + section.room);
    const content = text.slice(at, cut) + lineBreaksIn(text, cut, stop);
    section.room -= cut - at;
    if (end < 0) return { kept: content, next: limit };
    this.#section = undefined;
    return { kept: `${content}${section.room === 0 ? ' ' : ''}${section.end}`, next: end + section.end.length };
  }

  #inText(text: string, at: number, limit: number) {
    const tokens = this.#isPrinted ? IN_PRINTED : IN_MARKUP;
    tokens.lastIndex = at;
    const match = tokens.exec(text);
    const start = Math.min(match?.index ?? limit, limit);
    const before = this.#isPrinted ? lineBreaksIn(text, at, start) : text.slice(at, start);
    if (!match || start === limit) return { kept: before, next: limit };
    const [token] = match;
    if (token === '<') {
      this.#isPrinted = false;
      return { kept: before, next: start };
    }
    if (token.startsWith('<!'))
      this.#section = {
        end: token === '<!--' ? '-->' : ']]>',
        room: this.#isPrinted || token === '<!--' ? 0 : SECTION_LENGTH,
      };
    else if (token !== '&') this.#isPrinted = true;
    return { kept: before + (token === '&' ? '&amp;' : token), next: start + token.length };
  }
}

/** XML without what tests printed or comments say, and with each stray "&" as text. */
export async function* trimmedXml(pieces: AsyncIterable<string>): AsyncGenerator<string> {
  const trimmer = new Trimmer();
  for await (const piece of pieces) yield trimmer.take(piece, false);
  yield trimmer.take('', true);
}
