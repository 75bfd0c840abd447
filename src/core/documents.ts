import { isMap, isScalar, LineCounter, parseDocument, visit } from 'yaml';
import { decodeText, parseJsonText } from './decode.js';
import { refuse } from './errors.js';
import { checkShape } from './json.js';
import { formatBytes, LIMITS } from './limits.js';
import { label } from './text.js';

/** Only what JSON can hold. The library's own check for repeated keys takes quadratic time, so it is done here. */
const YAML_OPTIONS = {
  schema: 'core',
  resolveKnownTags: false,
  uniqueKeys: false,
  merge: true,
  prettyErrors: false,
  logLevel: 'error',
} as const;

function parseYaml(text: string, where: string): unknown {
  if (text.length > LIMITS.yamlBytes)
    refuse('too-large', `${where} is YAML over ${formatBytes(LIMITS.yamlBytes)}. Write it as JSON.`);
  if (new RegExp(`([[{]\\s*){${LIMITS.depth + 1}}|(- ){${LIMITS.depth + 1}}`).test(text))
    refuse('too-deep', `${where} is nested more than ${LIMITS.depth} levels.`);
  const lineCounter = new LineCounter();
  const document = parseDocument(text, { ...YAML_OPTIONS, lineCounter });
  const refuseAt = (offset = 0, problem: string): never => {
    const { line, col } = lineCounter.linePos(offset);
    const start = text.slice(offset - col + 1, offset - col + 201).split('\n')[0] ?? '';
    const hint = /^\s*(- |[\w-]+: )?\[?\s*[*!]/.test(start) ? ' Quote a pattern that starts with * or !.' : '';
    return refuse('document-invalid', `${where} line ${line}, column ${col}: ${label(problem, 160)}.${hint}`);
  };
  const problem = document.errors[0] ?? document.warnings[0];
  if (problem) refuseAt(problem.pos[0], problem.message);
  let aliases = 0;
  visit(document, {
    Alias(_, { range }) {
      if (++aliases > LIMITS.yamlAliases)
        refuseAt(range?.[0], `More than ${LIMITS.yamlAliases} aliases; write the values out`);
    },
    Collection(_, collection, path) {
      // Each level of a mapping is two steps of the path.
      if (path.length > 2 * LIMITS.depth + 1)
        refuse('too-deep', `${where} is nested more than ${LIMITS.depth} levels.`);
      const seen = new Set<string>();
      for (const { key } of isMap(collection) ? collection.items : []) {
        if (!isScalar(key)) refuseAt(collection.range?.[0], 'Map keys must be plain values');
        else if (seen.has(String(key.value))) refuseAt(key.range?.[0], 'Map keys must be unique');
        else seen.add(String(key.value));
      }
    },
  });
  try {
    return document.toJS({ maxAliasCount: LIMITS.yamlAliases });
  } catch {
    return refuse(
      'document-invalid',
      `${where}: an alias is undefined or expands more than ${LIMITS.yamlAliases} times. Quote a pattern that starts with *, or write the values out.`,
    );
  }
}

/** JSON is YAML too, but is read far faster as what it is, and may be larger. */
const STARTS_AS_JSON = /^\s*[[{]\s*["{[]/;

/** Parses a document that a person wrote as YAML or JSON, within the limits on size and nesting. */
export function parseText(text: string, where: string): unknown {
  if (STARTS_AS_JSON.test(text)) return parseJsonText(text, where);
  const value = parseYaml(text, where);
  checkShape(value, where);
  return value;
}

export const parseBytes = (bytes: Uint8Array, where: string): unknown => parseText(decodeText(bytes, where), where);
