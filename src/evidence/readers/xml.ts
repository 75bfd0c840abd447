import { SaxesParser } from 'saxes';
import { GatewrightError, refuse } from '../../core/errors.js';
import { LIMITS } from '../../core/limits.js';
import { malformed, type ResultFile } from '../result-file.js';
import { trimmedXml } from './xml-trim.js';

export type Attributes = Record<string, string | undefined>;

export interface XmlHandlers {
  /** `parents` runs from the root to the element's parent. */
  open(name: string, attributes: Attributes, parents: readonly string[]): void;
  close(name: string, parents: readonly string[]): void;
  /** The elements whose text is wanted. No other text is kept. */
  textOf?: readonly string[];
  text?(text: string, parents: readonly string[]): void;
}

/** Streams a document. The parser expands no custom entity and fetches no DTD. */
export async function readXml(input: ResultFile, handlers: XmlHandlers): Promise<void> {
  const parser = new SaxesParser();
  const parents: string[] = [];
  const take = (text: string) => handlers.text?.(text, parents);
  let listening = false;
  function listen(element = ''): void {
    const wanted = handlers.textOf?.includes(element) === true;
    if (wanted === listening) return;
    listening = wanted;
    for (const event of ['text', 'cdata'] as const) {
      if (wanted) parser.on(event, take);
      else parser.off(event);
    }
  }
  parser.on('opentag', ({ name, attributes }) => {
    handlers.open(name, attributes, parents);
    listen(name);
    if (parents.push(name) > LIMITS.xmlDepth)
      refuse('too-deep', `${input.name} line ${parser.line}: nested more than ${LIMITS.xmlDepth} levels.`);
  });
  parser.on('closetag', ({ name }) => {
    parents.pop();
    handlers.close(name, parents);
    listen(parents.at(-1));
  });
  parser.on('error', (error: Error) => {
    // Test output with colour codes is not well-formed, but it is common and changes no count.
    if (error.message.includes('disallowed character.') || error.message.includes('malformed character entity')) return;
    throw new GatewrightError(
      'evidence-invalid',
      `${input.name}: not well-formed XML at line ${parser.line}, column ${parser.column} (${error.message.replace(/^\d+:\d+: |:.*|\.$/g, '')}). Was the run cut off?`,
    );
  });
  let started = false;
  for await (const piece of trimmedXml(input.text())) {
    parser.write(started ? piece : piece.trimStart());
    started ||= piece.trim() !== '';
  }
  parser.close();
}

export function wholeNumber(text: string | undefined, where: string, what: string): number {
  const value = text?.trim() ? Number(text) : Number.NaN;
  return Number.isFinite(value) ? value : malformed(where, `${what} is not a number.`);
}

/** The name of the root element, from the start of a file. */
export const xmlRoot = (head: string) =>
  /^\s*(?:(?:<\?[^>]*>|<!--[\s\S]*?-->|<!DOCTYPE[^>[]*(?:\[[^\]]*\])?>)\s*)*<([\w:.-]+)/.exec(head)?.[1];
