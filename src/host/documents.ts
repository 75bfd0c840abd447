import { LineCounter, parseDocument } from 'yaml';
import { decodeText, jsonErrorPlace } from '../core/decode.js';
import { refuse } from '../core/errors.js';
import { checkShape } from '../core/json.js';
import { formatBytes, LIMITS } from '../core/limits.js';
import { label } from '../core/text.js';

function parseYaml(text: string, where: string): unknown {
  if (text.length > LIMITS.yamlBytes)
    refuse('too-large', `${where} is YAML over ${formatBytes(LIMITS.yamlBytes)}. Write it as JSON.`);
  if (new RegExp(`([[{]\\s*){${LIMITS.depth + 1}}|(- ){${LIMITS.depth + 1}}`).test(text))
    refuse('too-deep', `${where} is nested more than ${LIMITS.depth} levels.`);
  const lineCounter = new LineCounter();
  const document = parseDocument(text, { lineCounter, prettyErrors: false, merge: true, logLevel: 'error' });
  const problem = document.errors[0] ?? document.warnings[0];
  if (problem) {
    const { line, col } = lineCounter.linePos(problem.pos[0]);
    const hint = /^\s*(- |[\w-]+: )?\[?\s*[*!]/.test(text.split('\n')[line - 1] ?? '')
      ? ' Quote a pattern that starts with * or !.'
      : '';
    refuse('document-invalid', `${where} line ${line}, column ${col}: ${label(problem.message, 160)}.${hint}`);
  }
  try {
    return document.toJS({ maxAliasCount: LIMITS.yamlAliases });
  } catch {
    return refuse(
      'document-invalid',
      `${where}: an alias is undefined or expands more than ${LIMITS.yamlAliases} times. Quote a pattern that starts with *, or write the values out.`,
    );
  }
}

/** Parses JSON or YAML, within the limits on size and nesting. */
export function parseText(text: string, where: string): unknown {
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch (error) {
    if (/^\s*[[{]\s*["{[]/.test(text))
      refuse('document-invalid', `${where} is not valid JSON ${jsonErrorPlace(text, error)}.`);
    value = parseYaml(text, where);
  }
  checkShape(value, where);
  return value;
}

export const parseBytes = (bytes: Uint8Array, where: string): unknown => parseText(decodeText(bytes, where), where);
