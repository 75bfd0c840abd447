import { decodeText } from '../../core/decode.js';
import { refuse } from '../../core/errors.js';
import type { JsonObject } from '../../core/json.js';
import { dig } from '../../core/json.js';
import { label } from '../../core/text.js';
import type { Counts } from '../counts.js';
import { evalsProvider } from '../providers/evals.js';
import type { Reading } from '../reading.js';
import { parseJson } from '../result-file.js';
import { inspect } from './inspect.js';

/** A sample holds its whole transcript, of which no more than this is needed. */
const KEPT_FIELDS = ['id', 'epoch', 'input', 'choices', 'scores', 'error', 'metadata', 'total_time', 'model_usage'];
const SAMPLE = /^samples\/[^/]+\.json$/;

/** Inspect's `.eval`: the JSON log in pieces. The summaries and the journal only repeat the samples. */
async function readInspectArchive(archive: Buffer, reading: Reading): Promise<Counts> {
  const { membersOf } = await import('./zip.js');
  const samples: JsonObject[] = [];
  const headers = new Map<string, unknown>();
  const named = [reading.columns.slice, reading.columns.cluster].flatMap((name) => name?.split('.')[0] ?? []);
  for await (const [member, bytes] of membersOf(
    archive,
    reading.name,
    (name) => SAMPLE.test(name) || name === 'header.json' || name === '_journal/start.json',
  )) {
    const value = parseJson(decodeText(bytes, reading.name), `${reading.name} (${label(member)})`, 1);
    if (SAMPLE.test(member))
      samples.push(Object.fromEntries([...KEPT_FIELDS, ...named].map((field) => [field, dig(value, field)])));
    else headers.set(member, value);
  }
  if (headers.size === 0 && samples.length === 0)
    refuse(
      'format-unknown',
      `${reading.name} is a zip file, but no Inspect log. Save a spreadsheet as "CSV UTF-8", and unpack any other archive.`,
    );
  // The header is written last, so a log without one did not finish.
  const log = headers.get('header.json') ?? {
    eval: dig(headers.get('_journal/start.json'), 'eval'),
    status: 'started',
  };
  return inspect.read({ ...Object(log), samples }, reading);
}

export const inspectArchive = { name: 'inspect', provider: evalsProvider.id, read: readInspectArchive };
