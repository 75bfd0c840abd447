import { decodeText } from '../../core/decode.js';
import { parseText } from '../../core/documents.js';
import { attempt, GatewrightError } from '../../core/errors.js';
import { dig } from '../../core/json.js';
import { LIMITS } from '../../core/limits.js';
import { sortedSet } from '../../core/order.js';
import { label } from '../../core/text.js';
import { readBounded } from '../../host/files.js';
import { namedFiles } from '../../host/find-files.js';
import { digestOfBytes } from '../../integrity/digest.js';
import type { Catalog } from '../../packs/compose.js';
import { findPack } from '../../packs/compose.js';
import { logAccess } from '../../workspace/ledgers.js';
import type { Workspace } from '../../workspace/workspace.js';

/** The `enforcedBy` entry alone, since editors write front matter that is not YAML, such as `globs: *.ts`. */
function frontMatterEntry(text: string): string {
  const matter = /^\s*---\r?\n([\s\S]*?)\r?\n---/.exec(text)?.[1] ?? '';
  return matter.split(/\r?\n(?=["'\w])/).find((entry) => /^["']?enforcedBy\b/.test(entry)) ?? '';
}

/** An entry names a pack, or one of its gates as `pack#gate` or `{pack, gate}`. */
function namesIn(entry: unknown): string[] {
  const packs = String(dig(entry, 'pack') ?? dig(entry, 'id') ?? entry).split(',');
  const gates = [dig(entry, 'gate') ?? dig(entry, 'gateId') ?? dig(entry, 'gates') ?? []].flat();
  return gates.length === 0 ? packs : packs.flatMap((pack) => gates.map((gate) => `${pack.trim()}#${gate}`));
}

/** The names under `enforcedBy` in a rule file's front matter, or at the top of a YAML rule. */
async function enforcedBy(workspace: Workspace, pattern: string): Promise<string[]> {
  const names: string[] = [];
  for (const { absolute, path } of namedFiles(workspace, [pattern])) {
    const bytes = readBounded(absolute, label(path), LIMITS.yamlBytes);
    await logAccess(workspace, digestOfBytes(bytes));
    const text = decodeText(bytes, label(path));
    const rule = parseText(/\.(ya?ml|json)$/.test(path) ? text : frontMatterEntry(text), label(path));
    for (const entry of [dig(rule, 'enforcedBy') ?? []].flat()) names.push(...namesIn(entry));
  }
  return sortedSet(names.map((name) => name.trim()).filter(Boolean));
}

/** The packs that a rule says enforce it, and the names that lead to no pack or gate. */
export async function enforcementOf(
  workspace: Workspace,
  catalog: Catalog,
  rule: string,
): Promise<{ packs: string[]; unresolved: string[] }> {
  const packs: string[] = [];
  const unresolved: string[] = [];
  for (const name of await enforcedBy(workspace, rule)) {
    const [pack = '', gate] = name.split('#');
    const found = attempt(() => findPack(catalog, pack));
    const exists =
      !(found instanceof GatewrightError) &&
      (gate === undefined || found.pack.spec.gates.some(({ id }) => id === gate));
    if (exists) packs.push(found.pin.id);
    else unresolved.push(label(name));
  }
  return { packs, unresolved };
}
