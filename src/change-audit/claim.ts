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

/** What the tool takes: any part of an envelope that has `files_changed`, with tests listed in full or by command alone. */
export const claimSchema = workerEnvelopeSchema
  .extend({ tests_run: z.array(z.union([z.string(), workerEnvelopeSchema.shape.tests_run.element.partial()])) })
  .partial()
  .required({ files_changed: true });
export type Claim = z.infer<typeof claimSchema>;

export const parseClaim = (document: unknown): Claim => parseAs(claimSchema, document, 'claim-invalid', 'The claim');

export const hasNotes = ({ commands_run = [], tests_run = [] }: Claim): boolean =>
  commands_run.length + tests_run.length > 0;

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
