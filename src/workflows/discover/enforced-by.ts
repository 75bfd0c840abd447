import { join, posix } from 'node:path';
import { decodeText } from '../../core/decode.js';
import { parseText } from '../../core/documents.js';
import { asRefusal, attempt, GatewrightError } from '../../core/errors.js';
import { dig } from '../../core/json.js';
import { LIMITS } from '../../core/limits.js';
import { sortedSet } from '../../core/order.js';
import { label } from '../../core/text.js';
import { readBounded, statOf } from '../../host/files.js';
import { findPaths, namedFiles } from '../../host/find-files.js';
import { type WorkspaceFile, workspaceFile } from '../../host/paths.js';
import { digestOfBytes } from '../../integrity/digest.js';
import type { Catalog } from '../../packs/compose.js';
import { findPack } from '../../packs/compose.js';
import { usedPackId } from '../../packs/floors.js';
import { logAccess } from '../../workspace/ledgers.js';
import { isDependencyFolder } from '../../workspace/scan/protected-paths.js';
import type { Workspace } from '../../workspace/workspace.js';

const RULE_FILES = ['**/rules/**/*.{md,mdc,yaml,yml}', '.github/instructions/**/*.md', '.clinerules/**/*.md'];
const DATA = /\.(ya?ml|json)$/;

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
async function enforcedBy(workspace: Workspace, { absolute, path }: WorkspaceFile): Promise<string[]> {
  const bytes = readBounded(absolute, label(path), LIMITS.yamlBytes);
  await logAccess(workspace, digestOfBytes(bytes));
  const text = decodeText(bytes, label(path));
  const rule = parseText(DATA.test(path) ? text : frontMatterEntry(text), label(path));
  const names = [dig(rule, 'enforcedBy') ?? []].flat().flatMap(namesIn);
  return sortedSet(names.map((name) => name.trim()).filter(Boolean));
}

/** The packs and gates that some names stand for, and the names that lead to none. */
function resolved(catalog: Catalog, names: readonly string[]) {
  const enforcement: Record<'packs' | 'gates' | 'unresolved', string[]> = { packs: [], gates: [], unresolved: [] };
  for (const name of sortedSet(names)) {
    const [pack = '', gate] = name.split('#');
    const found = attempt(() => findPack(catalog, pack));
    const gates = found instanceof GatewrightError ? [] : found.pack.spec.gates.filter(({ id }) => id === (gate ?? id));
    if (found instanceof GatewrightError || gates.length === 0) enforcement.unresolved.push(label(name));
    else {
      enforcement.packs.push(found.pin.id);
      enforcement.gates.push(...gates.map(({ id }) => `${found.pin.id}#${id}`));
    }
  }
  return enforcement;
}

/** Ignored files count too, since many projects keep their agents' folders out of git. */
const rulePaths = (workspace: Workspace): string[] =>
  findPaths(workspace, RULE_FILES, {
    enter: (path, name) =>
      !isDependencyFolder(join(workspace.root, path), name) && !statOf(join(workspace.root, path, '.git')),
  });

/** What a rule says enforces it. It is named by a path, a glob, or its file's name without the ending. */
export async function enforcementOf(workspace: Workspace, catalog: Catalog, rule: string) {
  const byId = /[/.*]/.test(rule) ? [] : rulePaths(workspace).filter((path) => posix.parse(path).name === rule);
  const files =
    byId.length > 0 ? byId.map((path) => workspaceFile(workspace.root, path)) : namedFiles(workspace, [rule]);
  const names: string[] = [];
  for (const file of files) names.push(...(await enforcedBy(workspace, file)));
  return resolved(catalog, names);
}

/** Every rule with the gates that enforce it, those with none first. Data in a folder of rules is one only if it says so. */
export async function everyRule(workspace: Workspace, catalog: Catalog) {
  const floors = workspace.floors.floors.map(usedPackId);
  const rules = [];
  for (const path of rulePaths(workspace)) {
    const read = async () => enforcedBy(workspace, workspaceFile(workspace.root, path));
    const names = await read().catch(asRefusal);
    if (DATA.test(path) && (names instanceof GatewrightError || names.length === 0)) continue;
    const { packs, gates, unresolved } = resolved(catalog, names instanceof GatewrightError ? [] : names);
    rules.push({
      rule: label(path, 200),
      gates: sortedSet(gates),
      floor: packs.some((id) => floors.includes(id)) || undefined,
      unresolved: unresolved.length > 0 ? unresolved : undefined,
      problem: names instanceof GatewrightError ? names.message : undefined,
    });
  }
  return rules.sort((a, b) => Number(a.gates.length > 0) - Number(b.gates.length > 0));
}
