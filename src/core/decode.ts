import { refuse } from './errors.js';
import { checkShape } from './json.js';

export function refuseEncoding(where: string): never {
  return refuse(
    'encoding-invalid',
    `${where} is not UTF-8 text. Save it as UTF-8 (in a spreadsheet, "CSV UTF-8"), or unpack it if it is compressed.`,
  );
}

const decoder = new TextDecoder('utf-8', { fatal: true });

export function decodeText(bytes: Uint8Array, where: string): string {
  try {
    return decoder.decode(bytes);
  } catch {
    return refuseEncoding(where);
  }
}

/** Where `JSON.parse` stopped. Its own message quotes the text, which may be private. */
export function jsonErrorPlace(text: string, error: unknown, firstLine = 1): string {
  const message = error instanceof Error ? error.message : '';
  const position = message.includes('end of JSON') ? text.length : Number(/position (\d+)/.exec(message)?.[1]);
  if (Number.isNaN(position)) return `in the value that starts at line ${firstLine}`;
  const before = text.slice(0, position);
  return `at line ${firstLine + before.split('\n').length - 1}, column ${position - before.lastIndexOf('\n')}`;
}

/** For what programs write. A document that a person may write as YAML goes through `parseText`. */
export function parseJsonText(text: string, where: string): unknown {
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch (error) {
    refuse('document-invalid', `${where} is not valid JSON ${jsonErrorPlace(text, error)}.`);
  }
  checkShape(value, where);
  return value;
}

export const decodeJson = (bytes: Uint8Array, where: string): unknown => parseJsonText(decodeText(bytes, where), where);
