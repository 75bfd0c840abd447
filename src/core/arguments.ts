import * as z from 'zod';
import { checkShape, dig, isObject, type JsonObject, walkJson } from './json.js';
import { parseAs } from './schema.js';
import type { Tool } from './tool.js';

const advertised = new WeakMap<z.ZodObject, JsonObject>();

/** The JSON Schema that clients see, less the keywords that some of them reject or that only take room. */
export function advertisedSchema(schema: z.ZodObject, io: 'input' | 'output'): JsonObject {
  const known = advertised.get(schema);
  if (known) return known;
  const { $schema: _, ...json } = z.toJSONSchema(schema, { io });
  walkJson(json, (node) => {
    if (!isObject(node) || typeof node.type !== 'string') return;
    for (const key of ['propertyNames', 'minLength', 'maxLength', 'maxItems']) delete node[key];
    for (const key of ['minimum', 'maximum'])
      if (Math.abs(Number(node[key])) === Number.MAX_SAFE_INTEGER) delete node[key];
  });
  advertised.set(schema, json);
  return json;
}

/** Some clients send an object or a list as JSON text, and one path where a list of them is meant. */
function unwrap(value: unknown, type: unknown): unknown {
  if (typeof value !== 'string' || (type !== 'object' && type !== 'array')) return value;
  try {
    const parsed: unknown = JSON.parse(value);
    if (typeof parsed === 'object') return parsed;
  } catch {
    // Not JSON, so it is taken as it is.
  }
  return type === 'array' ? [value] : value;
}

/** The one place where a call's arguments are checked. Unknown keys are refused. */
export function parseArguments<Call>(tool: Tool<Call>, raw: JsonObject = {}): JsonObject {
  const schema = advertisedSchema(tool.input, 'input');
  const given = Object.entries(raw).filter(
    ([name, value]) => value !== undefined && (value !== null || !Object.hasOwn(tool.input.shape, name)),
  );
  const args = Object.fromEntries(
    given.map(([name, value]) => [name, unwrap(value, dig(schema, 'properties', name, 'type'))]),
  );
  checkShape(args, 'The arguments');
  return parseAs(
    tool.input,
    args,
    'arguments-invalid',
    `${tool.name} takes ${Object.keys(tool.input.shape).join(', ') || 'no arguments'}`,
  );
}
