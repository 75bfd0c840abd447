import * as z from 'zod';
import { refuse } from '../core/errors.js';
import { checkShape, isObject, walkJson } from '../core/json.js';
import { parseAs } from '../core/schema.js';

export const MAX_ENVELOPE_BYTES = 1024 * 1024;
export const changeKindSchema = z.enum(['created', 'modified', 'deleted']);

const upTo = (most: number) =>
  z.string().refine((text) => [...text].length <= most, `expected at most ${most} characters`);
const strings = z.array(z.string());

export const workerEnvelopeSchema = z.strictObject({
  status: z.enum(['completed', 'partial', 'blocked', 'failed']),
  summary: upTo(4000).min(1),
  files_changed: z.array(
    z.strictObject({ path: z.string().min(1), change: changeKindSchema, why: z.string().optional() }),
  ),
  commands_run: strings,
  tests_run: z.array(
    z.strictObject({ command: z.string(), passed: z.boolean(), output_excerpt: upTo(2000).optional() }),
  ),
  risks: strings,
  open_questions: strings,
  confidence: z.number().min(0).max(1),
  requires_human: z.boolean(),
});

type WorkerEnvelope = z.infer<typeof workerEnvelopeSchema>;
export type Claim = Pick<WorkerEnvelope, 'files_changed'> & Partial<WorkerEnvelope>;

/** A whole envelope, or `files_changed` alone. */
export function parseClaim(document: unknown): Claim {
  const short = isObject(document) && Object.keys(document).join() === 'files_changed';
  return parseAs(
    short ? workerEnvelopeSchema.pick({ files_changed: true }) : workerEnvelopeSchema,
    document,
    'claim-invalid',
    'The claim must be {files_changed} alone or a whole envelope',
  );
}

/** The gate's strict reading: UTF-8 without a BOM, and no key twice. */
export function parseEnvelopeBytes(bytes: Uint8Array): WorkerEnvelope {
  let text = '';
  let document: unknown;
  try {
    text = new TextDecoder('utf-8', { fatal: true, ignoreBOM: true }).decode(bytes);
    document = JSON.parse(text);
  } catch {
    refuse('claim-invalid', 'The envelope is not JSON in UTF-8 without a byte order mark.');
  }
  checkShape(document, 'The envelope');
  let keys = 0;
  walkJson(document, (value) => {
    if (isObject(value)) keys += Object.keys(value).length;
  });
  const written = text.match(/"[^"\\]*(?:\\.[^"\\]*)*"\s*:?/g)?.filter((token) => token.endsWith(':')).length ?? 0;
  if (written !== keys) refuse('claim-invalid', 'The envelope has a key twice.');
  return parseAs(workerEnvelopeSchema, document, 'claim-invalid', 'The envelope');
}
