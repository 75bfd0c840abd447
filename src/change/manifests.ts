import type { JsonObject } from '../core/json.js';
import { dig, isObject } from '../core/json.js';
import type { Identity, Installs } from '../toolchains/toolchain.js';
import { manifestAt, TOOLCHAINS } from '../toolchains/toolchains.js';
import type { Item } from '../verdict/details.js';
import { isProductPath } from './code-files.js';
import { diffOf } from './file-diff.js';
import type { ChangedText } from './renames.js';

// A manifest belongs to both sides. Only the runner's settings in it are test side.

/** Undefined for text that does not parse. */
export function parseManifest(path: string, text: string): JsonObject | undefined {
  try {
    const document = manifestAt(path)?.parse?.(text.replace(/^\ufeff/, ''));
    return isObject(document) ? document : undefined;
  } catch {
    return undefined;
  }
}

export function identityOf(path: string, text: string): Identity | undefined {
  const document = parseManifest(path, text);
  return document && manifestAt(path)?.identity?.(document);
}

function withValue(document: unknown, [key = '', ...rest]: readonly string[], value: unknown): JsonObject {
  const { [key]: inner, ...others } = isObject(document) ? document : {};
  const replaced = rest.length > 0 ? withValue(inner, rest, value) : value;
  return replaced === undefined ? others : { ...(isObject(document) ? document : {}), [key]: replaced };
}

/** The source side of one version with the test side of another. Both parse, and undefined stands for an absent file. */
export function mixManifest(path: string, source: string | undefined, tests: string | undefined): string | undefined {
  const shared = manifestAt(path)?.shared;
  const versions = [source, tests].map((text) => (text && parseManifest(path, text)) || {});
  const [ours = {}, theirs] = versions;
  const differing = shared
    ?.testSettings(versions)
    .filter((keys) => JSON.stringify(dig(ours, ...keys)) !== JSON.stringify(dig(theirs, ...keys)));
  if (!shared || !differing?.length) return source;
  return shared.print(differing.reduce((document, keys) => withValue(document, keys, dig(theirs, ...keys)), ours));
}

/** What some changed manifests newly require, and is not installed. */
export async function unmetRequirements(files: readonly ChangedText[], installs: Installs): Promise<Item[]> {
  const items: Item[] = [];
  const parses = ({ path, old, now }: ChangedText) =>
    !manifestAt(path)?.parse || [old, now].every((text) => !text || parseManifest(path, text));
  for (const { path, old, now } of files.filter((file) => isProductPath(file.path) && parses(file)))
    for (const { requiredBy, unmet } of TOOLCHAINS.flatMap(({ dependencies }) => dependencies ?? [])) {
      const before = requiredBy(path, old);
      for (const [name, range] of requiredBy(path, now)) {
        const why = before.get(name) === range ? undefined : await unmet(name, range, path, installs);
        if (why) items.push({ name, version: range, text: `${path} asks for ${range || 'it'}, and ${why}` });
      }
    }
  return items;
}

/** The first of some manifests and lock files in which more differs than the version of a package of the project's own. */
export function changingDependencies(files: readonly ChangedText[]): string | undefined {
  const bumps = files.flatMap(({ path, old, now }) => {
    const from = identityOf(path, old)?.version;
    const to = identityOf(path, now)?.version;
    return from && to && from !== to ? { from, to } : [];
  });
  const isBump = (old: string, now = '') =>
    /\bversion\b/.test(old) && bumps.some(({ from, to }) => old.replace(from, to) === now);
  return files.find(({ path, old, now }) => {
    const { removed, added } = diffOf(path, old, now);
    return removed.length !== added.length || !removed.every(({ text }, at) => isBump(text, added[at]?.text));
  })?.path;
}
