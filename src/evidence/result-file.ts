import { createHash } from 'node:crypto';
import { getEncoding } from 'encoding-sniffer/sniffer';
import { jsonErrorPlace, refuseEncoding } from '../core/decode.js';
import { refuse } from '../core/errors.js';
import { formatBytes, LIMITS } from '../core/limits.js';
import { label } from '../core/text.js';

export function malformed(where: string, problem: string): never {
  return refuse('evidence-invalid', `${where}: ${problem}`);
}

const ZIP_MARK = Buffer.from('PK\x03\x04');
const HEAD_LENGTH = 64 * 1024;

/** Long enough for an XML declaration, and too short to reach a page that a result quotes. */
const DECLARATION_BYTES = 100;

/** XML may declare its encoding, after any byte order mark. All else is UTF-8. */
const encodingOf = (start: Uint8Array = new Uint8Array()) =>
  /^[\0\xbb\xbf\xef\xfe\xff\s]*</.test(Buffer.from(start.subarray(0, DECLARATION_BYTES)).toString('latin1'))
    ? getEncoding(start, { defaultEncoding: 'utf-8', maxBytes: DECLARATION_BYTES })
    : 'utf-8';

/** A result file as text, digested as it is read. It can be read once. */
export class ResultFile {
  readonly name: string;
  readonly #hash = createHash('sha256');
  readonly #pieces: AsyncGenerator<string>;
  /** The start of the file, for recognising its format. */
  head = '';
  /** A zip file has no text. It is read whole, since its directory is at its end. */
  archive: Buffer | undefined;
  /** How many characters `json` has read. */
  length = 0;

  private constructor(
    readonly path: string,
    bytes: AsyncIterable<Uint8Array>,
  ) {
    this.name = label(path, 200);
    this.#pieces = this.#decode(bytes);
  }

  static async open(path: string, bytes: AsyncIterable<Uint8Array>): Promise<ResultFile> {
    const input = new ResultFile(path, bytes);
    await input.extendHead(() => input.head.length >= HEAD_LENGTH);
    return input;
  }

  async extendHead(enough: () => boolean): Promise<void> {
    while (!enough()) {
      const next = await this.#pieces.next();
      if (next.done) return;
      this.head += next.value;
    }
  }

  async *#decode(bytes: AsyncIterable<Uint8Array>): AsyncGenerator<string> {
    let decoder: InstanceType<typeof TextDecoder> | undefined;
    const zipped: Uint8Array[] = [];
    let zippedBytes = 0;
    const decode = (chunk?: Uint8Array) => {
      try {
        decoder ??= new TextDecoder(encodingOf(chunk), { fatal: true });
        return decoder.decode(chunk, { stream: chunk !== undefined });
      } catch {
        return refuseEncoding(this.name);
      }
    };
    for await (const chunk of bytes) {
      this.#hash.update(chunk);
      if (zipped.length === 0 && (decoder || !ZIP_MARK.equals(chunk.subarray(0, 4)))) yield decode(chunk);
      else {
        zipped.push(chunk);
        zippedBytes += chunk.length;
        if (zippedBytes > LIMITS.archiveBytes)
          refuse('too-large', `${this.name} is an archive over ${formatBytes(LIMITS.archiveBytes)}.`);
      }
    }
    if (zipped.length > 0) this.archive = Buffer.concat(zipped);
    else yield decode();
  }

  async *text(): AsyncGenerator<string> {
    yield this.head;
    yield* this.#pieces;
  }

  async lines(visit: (line: string, number: number) => void): Promise<void> {
    let rest = '';
    let number = 0;
    const bounded = (line: string) =>
      line.length <= LIMITS.lineBytes
        ? line
        : refuse('too-large', `${this.name} line ${number + 1} is longer than ${formatBytes(LIMITS.lineBytes)}.`);
    for await (const piece of this.text()) {
      let start = 0;
      for (let end = piece.indexOf('\n'); end >= 0; end = piece.indexOf('\n', start)) {
        visit(bounded(start === 0 ? rest + piece.slice(0, end) : piece.slice(start, end)), ++number);
        start = end + 1;
      }
      rest = bounded(start === 0 ? rest + piece : piece.slice(start));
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
    this.length = text.length;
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
