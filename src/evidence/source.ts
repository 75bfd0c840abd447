import { createHash } from 'node:crypto';
import { jsonErrorPlace, refuseEncoding } from '../core/decode.js';
import { refuse } from '../core/errors.js';
import { formatBytes, LIMITS } from '../core/limits.js';
import { label } from '../core/text.js';

export function malformed(where: string, problem: string): never {
  return refuse('evidence-invalid', `${where}: ${problem}`);
}

const HEAD_LENGTH = 64 * 1024;

/** A result file as UTF-8 text, digested as it is read. It can be read once. */
export class Source {
  readonly name: string;
  readonly #hash = createHash('sha256');
  readonly #pieces: AsyncGenerator<string>;
  /** The start of the file, for recognising its format. */
  head = '';

  private constructor(
    readonly path: string,
    bytes: AsyncIterable<Uint8Array>,
  ) {
    this.name = label(path, 200);
    this.#pieces = this.#decode(bytes);
  }

  static async open(path: string, bytes: AsyncIterable<Uint8Array>): Promise<Source> {
    const source = new Source(path, bytes);
    await source.extendHead(() => source.head.length >= HEAD_LENGTH);
    return source;
  }

  async extendHead(enough: () => boolean): Promise<void> {
    while (!enough()) {
      const next = await this.#pieces.next();
      if (next.done) return;
      this.head += next.value;
    }
  }

  async *#decode(bytes: AsyncIterable<Uint8Array>): AsyncGenerator<string> {
    const decoder = new TextDecoder('utf-8', { fatal: true });
    const decode = (chunk?: Uint8Array) => {
      try {
        return decoder.decode(chunk, { stream: chunk !== undefined });
      } catch {
        return refuseEncoding(this.name);
      }
    };
    for await (const chunk of bytes) {
      this.#hash.update(chunk);
      yield decode(chunk);
    }
    yield decode();
  }

  async *text(): AsyncGenerator<string> {
    yield this.head;
    yield* this.#pieces;
  }

  async lines(visit: (line: string, number: number) => void): Promise<void> {
    let rest = '';
    let number = 0;
    for await (const piece of this.text()) {
      let start = 0;
      for (let end = piece.indexOf('\n'); end >= 0; end = piece.indexOf('\n', start)) {
        visit(start === 0 ? rest + piece.slice(0, end) : piece.slice(start, end), ++number);
        start = end + 1;
      }
      rest = start === 0 ? rest + piece : piece.slice(start);
      if (rest.length > LIMITS.lineBytes)
        refuse('too-large', `${this.name} line ${number + 1} is longer than ${formatBytes(LIMITS.lineBytes)}.`);
    }
    if (rest) visit(rest, number + 1);
  }

  async json(): Promise<unknown> {
    let text = '';
    for await (const piece of this.text()) {
      text += piece;
      if (text.length > LIMITS.jsonFileBytes)
        refuse(
          'too-large',
          `${this.name} is one JSON value over ${formatBytes(LIMITS.jsonFileBytes)}. Write JSONL, or shards.`,
        );
    }
    return parseJson(text, this.name, 1);
  }

  /** Call after reading to the end. */
  digest(): string {
    return `sha256:${this.#hash.digest('hex')}`;
  }

  async close(): Promise<void> {
    await this.#pieces.return(undefined);
  }
}

/** Eval tools in Python write NaN and Infinity into JSON. Both read as "no value". */
const STRING_OR_NON_FINITE = /("[^"\\]*(?:\\.[^"\\]*)*")|-?\b(?:NaN|Infinity)\b/g;

export function parseJson(text: string, name: string, line: number): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    const finite = /NaN|Infinity/.test(text)
      ? text.replace(STRING_OR_NON_FINITE, (_, string?: string) => string ?? 'null')
      : text;
    if (finite !== text) return parseJson(finite, name, line);
    return malformed(name, `not valid JSON ${jsonErrorPlace(text, error, line)}. Was the file cut off?`);
  }
}
