import { isUtf8 } from 'node:buffer';

// A file's name is bytes, and need not be UTF-8. In such a name each byte from 0x80 stands as a private-use character,
// so that the file can be listed, matched and opened like any other. A name that really has such a character is
// spelled the same way, so no two names meet.

const OFFSET = 0xf700;
const STAND_IN = /[\uf780-\uf7ff]/;
const DOUBTFUL = /[\ufffd\uf780-\uf7ff]/;

/** Whether text that was decoded as UTF-8 may have lost bytes, and must be decoded by `namesFrom`. */
export const isDoubtful = (text: string): boolean => DOUBTFUL.test(text);

function nameFrom(latin1: string): string {
  const bytes = Buffer.from(latin1, 'latin1');
  if (isUtf8(bytes) && !STAND_IN.test(bytes.toString())) return bytes.toString();
  return latin1.replace(/[\x80-\xff]/g, (byte) => String.fromCharCode(OFFSET + byte.charCodeAt(0)));
}

/** Decodes a name, a path or a NUL-separated list of paths. */
export function namesFrom(bytes: Buffer): string {
  const text = bytes.toString();
  return isDoubtful(text) ? bytes.toString('latin1').replace(/[^\0/]+/g, nameFrom) : text;
}

/** A path as the operating system knows it. */
export function osPath(path: string): string | Buffer {
  if (!STAND_IN.test(path)) return path;
  return Buffer.concat(
    [...path].map((character) =>
      STAND_IN.test(character) ? Buffer.of(character.charCodeAt(0) - OFFSET) : Buffer.from(character),
    ),
  );
}
