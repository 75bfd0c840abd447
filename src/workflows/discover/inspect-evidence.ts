import { decodeText } from '../../core/decode.js';
import { asRefusal, attempt, GatewrightError } from '../../core/errors.js';
import type { JsonObject } from '../../core/json.js';
import { numbersIn } from '../../core/json-pointer.js';
import { LIMITS } from '../../core/limits.js';
import { label } from '../../core/text.js';
import { Collection } from '../../evidence/collection.js';
import { FORMATS } from '../../evidence/formats.js';
import { itemTables } from '../../evidence/providers/evals.js';
import { numbersProvider } from '../../evidence/providers/numbers.js';
import { foreignKindOf } from '../../evidence/readers/foreign.js';
import { parseJson } from '../../evidence/result-file.js';
import { lookalikeWarnings, sliceSizes } from '../../evidence/slices.js';
import { readBounded } from '../../host/files.js';
import { namedFiles } from '../../host/find-files.js';
import type { WorkspaceFile } from '../../host/paths.js';
import { streamOf } from '../../host/paths.js';
import { digestOfBytes } from '../../integrity/digest.js';
import type { Columns } from '../../packs/columns.js';
import { packById } from '../../packs/compose.js';
import { metricsReadBy } from '../../packs/resolve.js';
import { policyColumns } from '../../policy/admission.js';
import { evidenceRules } from '../../policy/policy.js';
import type { Call } from '../../workspace/call.js';
import { logAccess } from '../../workspace/ledgers.js';
import { redactorFor } from '../../workspace/running/secrets.js';
import type { Workspace } from '../../workspace/workspace.js';
import { catalogOf, openWorkspace } from '../../workspace/workspace.js';

const NUMBERS_SHOWN = 50;

/** The numbers of a file that is one JSON value of no known format. */
async function numbersOfFile(workspace: Workspace, { path, absolute }: WorkspaceFile): Promise<JsonObject[]> {
  const bytes = attempt(() => readBounded(absolute, path, LIMITS.documentBytes));
  if (bytes instanceof GatewrightError || foreignKindOf(bytes.toString('utf8', 0, 65_536))) return [];
  const document = attempt(() => parseJson(decodeText(bytes, path), path, 1));
  if (
    document instanceof GatewrightError ||
    FORMATS.some((format) => format.shape === 'document' && format.recognises(document))
  )
    return [];
  await logAccess(workspace, digestOfBytes(bytes));
  return numbersIn(document, NUMBERS_SHOWN).map(({ pointer, value }) => ({
    file: label(path),
    pointer: label(pointer, 200),
    value,
  }));
}

export async function inspectEvidence(
  { evidence, columns }: { evidence: string[]; columns?: Columns | undefined },
  call: Call,
) {
  const workspace = await openWorkspace(call.session);
  const collection = new Collection({
    redactor: redactorFor(workspace),
    columns: columns ?? policyColumns(workspace.policy, workspace.builtIns) ?? {},
    values: evidenceRules(workspace.policy).get(numbersProvider.id)?.values,
  });
  const numbers: JsonObject[] = [];
  for (const file of namedFiles(workspace, evidence)) {
    call.progress(`Reading ${file.path}`);
    const read = await collection
      .read({ path: file.path, role: 'candidate', origin: 'workspace', bytes: streamOf(file, call.signal) })
      .catch(asRefusal);
    const isUnknown =
      read instanceof GatewrightError
        ? ['columns-needed', 'evidence-invalid', 'format-unknown'].includes(read.code) && !columns
        : read.provider === numbersProvider.id ||
          (read.format === 'json' && collection.tables(itemTables).candidate.withoutId > 0);
    const found = isUnknown ? await numbersOfFile(workspace, file) : [];
    numbers.push(...found);
    if (!(read instanceof GatewrightError)) await logAccess(workspace, read.digest);
    else if (found.length === 0) throw read;
    else
      collection.warnings.push(
        `${read.message} Its numbers are listed: name one under evidence.numbers.values to gate it.`,
      );
  }
  const { catalog } = await catalogOf(workspace);
  const { files, rows } = collection;
  const offered = workspace.builtIns.filter(({ id }) => collection.has(id, 'candidate') || rows.has(id));
  const isServed = (id: string, metrics: ReadonlySet<string>) =>
    offered.some((provider) => provider.id === id && !provider.lacking?.(collection).some((name) => metrics.has(name)));
  const fits = (id: string) => {
    const read = [...metricsReadBy([packById(catalog, id)])];
    return read.length > 0 && read.every(([provider, metrics]) => isServed(provider, metrics));
  };
  const totals = offered.flatMap((provider) =>
    provider.totals ? [[provider.id.replace(/\/v\d+$/, ''), provider.totals(collection)]] : [],
  );
  const sizes = [...sliceSizes(collection, offered, 'candidate')];
  return {
    files: files.map(({ path, format, provider, digest, counts }) => ({
      path: label(path, 200),
      format,
      provider,
      digest,
      counts,
    })),
    merged: files.length < 2 ? undefined : Object.fromEntries(totals),
    numbers: numbers.length > 0 ? numbers : undefined,
    slices: sizes.map(([slice]) => label(slice)),
    sliceItems: sizes.map(([, size]) => size),
    packs: [...catalog.packs.keys()].filter(fits).sort(),
    warnings: [
      ...collection.ambiguities,
      ...collection.incomplete().map((reason) => `This cannot promote. ${reason}.`),
      ...(files.some(({ counts }) => counts.ungraded)
        ? ['Some rows have a score but no verdict. Pass-rate packs need columns.passAt, the least score that passes.']
        : []),
      ...lookalikeWarnings(sizes.map(([slice]) => slice)),
      ...collection.warnings,
    ],
  };
}
