import { join } from 'node:path';
import { applyEdits, modify, type ParseError, parse as parseJsonc } from 'jsonc-parser/lib/esm/main.js';
import { isSeq, parseDocument, stringify } from 'yaml';
import { codeOf, refuse } from '../../core/errors.js';
import type { Project } from '../../core/files/project.js';
import { matcher } from '../../core/globs.js';
import type { JsonObject } from '../../core/json.js';
import { dig, isObject } from '../../core/json.js';
import { realPath, statOf, writeAtomically } from '../../host/files.js';
import { within } from '../../host/paths.js';
import type { TrustedKey } from '../../integrity/trust-root.js';
import { POLICY_FILE, TESTS_PROVIDER } from '../../policy/policy.js';
import type { ProposedGrant } from './check-trial.js';
import type { Setting } from './clients.js';

export interface OpenProject extends Project {
  root: string;
  isCommitted(path: string): boolean;
}

/** What `init` does to a project's files. It adds, and never removes or replaces what is there. */
export class Edits {
  readonly written: string[] = [];
  readonly updated: string[] = [];
  readonly kept: string[] = [];
  readonly notes: string[] = [];

  constructor(readonly project: OpenProject) {}

  /** A link could lead out of the project. */
  #isOurs(path: string): boolean {
    const absolute = join(this.project.root, path);
    return within(this.project.root, realPath(absolute)) !== undefined && statOf(absolute)?.isSymbolicLink() !== true;
  }

  #write(path: string, content: string | Uint8Array): void {
    const absolute = join(this.project.root, path);
    const existing = statOf(absolute);
    try {
      writeAtomically(absolute, content, existing?.mode);
    } catch (error) {
      refuse(
        'write-failed',
        `${path} cannot be written (${codeOf(error)}). Check that its folder is one that you may write to.`,
      );
    }
    if (![...this.written, ...this.updated].includes(path)) (existing ? this.updated : this.written).push(path);
  }

  #keep(path: string, wanted?: string): void {
    if (!this.kept.includes(path)) this.kept.push(path);
    if (wanted) this.notes.push(`${path} exists, so add this to it yourself: ${wanted.replace(/\s+/g, ' ')}`);
  }

  /** True if the file is new. Otherwise, with `advise`, the person is told what it should have. */
  create(path: string, content: string | Uint8Array, advise = false): boolean {
    const isNew = !this.project.has(path) && this.#isOurs(path);
    if (isNew) this.#write(path, content);
    else this.#keep(path, advise && !this.project.read(path).includes('gatewright') ? String(content) : undefined);
    return isNew;
  }

  /** For a file that is still exactly as `init` wrote it. */
  replaceOwn(path: string, content: string): void {
    if (this.project.read(path) !== content && this.#isOurs(path)) this.#write(path, content);
  }

  /** Adds to a JSON file, and leaves its comments and layout. With `append`, the value joins a list. */
  addSetting({ file, at, value, beside = {} }: Setting & { beside?: JsonObject }, append: boolean): void {
    const before = this.project.read(file).trim() === '' ? '{}\n' : this.project.read(file);
    const errors: ParseError[] = [];
    const document: unknown = parseJsonc(before, errors, { allowTrailingComma: true });
    const present = dig(document, ...at);
    const isUnread = this.project.read(file) === '' && (statOf(join(this.project.root, file))?.size ?? 0) > 0;
    const fits =
      isObject(document) &&
      isObject(dig(document, ...at.slice(0, -1)) ?? {}) &&
      (!append || Array.isArray(present ?? []));
    const isEditable = errors.length === 0 && !isUnread && fits && this.#isOurs(file);
    const isThere = append ? /gatewright\S* hook\b/.test(JSON.stringify(present ?? '')) : present !== undefined;
    if (isThere || !isEditable) {
      this.#keep(file, isThere ? undefined : `${at.join('.')}: ${JSON.stringify(append ? [value] : value)}`);
      return;
    }
    const formattingOptions = {
      insertSpaces: !before.includes('\n\t'),
      tabSize: /\n( +)/.exec(before)?.[1]?.length ?? 2,
    };
    const put = (text: string, path: (string | number)[], what: unknown) =>
      applyEdits(text, modify(text, path, what, { formattingOptions }));
    const missing = Object.entries(beside).filter(([key]) => dig(document, key) === undefined);
    const prepared = missing.reduce((text, [key, what]) => put(text, [key], what), before);
    this.#write(file, put(prepared, append ? [...at, -1] : at, value));
  }

  /** Sets a key of the policy, and leaves its comments. With `append`, the value joins a list. */
  #setInPolicy(at: readonly string[], value: unknown, append: boolean): void {
    const text = this.project.read(POLICY_FILE);
    const document = parseDocument(text);
    const whole = append ? [...[dig(document.toJS(), ...at) ?? []].flat(), value] : value;
    document.setIn(at, whole);
    const asJson = text.trimStart().startsWith('{') && `${JSON.stringify(document.toJS(), null, 2)}\n`;
    if (!this.#isOurs(POLICY_FILE)) this.#keep(POLICY_FILE, `${at.join('.')}: ${JSON.stringify(whole)}`);
    else this.#write(POLICY_FILE, asJson || document.toString({ flowCollectionPadding: false, lineWidth: 118 }));
  }

  grant({ kind, value }: ProposedGrant): void {
    const isFull = parseDocument(this.project.read(POLICY_FILE)).hasIn(['evidence', TESTS_PROVIDER]);
    const at = ['evidence', isFull ? TESTS_PROVIDER : 'tests', 'grant', kind];
    this.#setInPolicy(at, kind === 'network' || value, kind !== 'network');
  }

  trust(key: TrustedKey): void {
    this.#setInPolicy(['trustRoot', 'keys'], key, true);
  }

  /** Adds the floors that the policy lacks, each with a comment, if it has the floor `beside`. */
  addFloors(floors: readonly (readonly [use: string, why: string])[], beside: string): void {
    const text = this.project.read(POLICY_FILE);
    const list = parseDocument(text).getIn(['gates', 'floors']);
    // One that a person has made into a comment stays out.
    const missing = floors.filter(([use]) => !text.includes(use.replace(/@.*/, '')));
    if (!isSeq(list) || !list.range || !JSON.stringify(list).includes(beside) || missing.length === 0) return;
    const [start, end] = list.range;
    if (list.flow || !this.#isOurs(POLICY_FILE)) {
      this.#keep(POLICY_FILE, `gates.floors: ${JSON.stringify(missing.map(([use]) => ({ use })))}`);
      return;
    }
    const last = text.slice(0, end).trimEnd().length;
    const lineEnd = last + text.slice(last).search(/[\r\n]|$/);
    const lead = (text.includes('\r\n') ? '\r\n' : '\n') + text.slice(text.lastIndexOf('\n', start) + 1, start);
    const lines = missing.map(([use, why]) => `${lead}- use: ${use} # ${why}`);
    this.#write(POLICY_FILE, text.slice(0, lineEnd) + lines.join('') + text.slice(lineEnd));
  }

  /** Adds paths to the policy's `protect`, and leaves its comments. */
  protect(paths: readonly string[]): void {
    const text = this.project.read(POLICY_FILE);
    const document = parseDocument(text);
    const list = document.get('protect');
    const isCovered = matcher(isSeq(list) ? list.toJSON().map(String) : []);
    const missing = paths.filter((path) => !isCovered(path));
    if (missing.length === 0) return;
    if (
      document.errors.length > 0 ||
      !isObject(document.toJS() ?? {}) ||
      (list && !isSeq(list)) ||
      !this.#isOurs(POLICY_FILE)
    ) {
      this.#keep(POLICY_FILE, `protect: ${JSON.stringify(missing)}`);
      return;
    }
    // A policy that is written as JSON must stay JSON.
    if (text.trimStart().startsWith('{')) {
      for (const value of missing) this.addSetting({ file: POLICY_FILE, at: ['protect'], value }, true);
      return;
    }
    const edited = withProtected(text, list, missing);
    const isSound = parseDocument(edited).errors.length === 0;
    if (isSound) this.#write(POLICY_FILE, edited);
    else this.#keep(POLICY_FILE, `protect: ${JSON.stringify(missing)}`);
  }
}

/** Edits the text of that one list, so that the rest of the file stays as the project's formatter left it. */
function withProtected(text: string, list: unknown, paths: readonly string[]): string {
  const ending = text.includes('\r\n') ? '\r\n' : '\n';
  const lines = (items: readonly unknown[], indent = '  ') =>
    items.map((item) => `${ending}${indent}- ${stringify(item).trim()}`).join('');
  if (!isSeq(list) || !list.range) {
    const empty = /^protect:.*/m;
    return empty.test(text)
      ? text.replace(empty, (key) => key + lines(paths))
      : `${text.trimEnd()}${ending}protect:${lines(paths)}${ending}`;
  }
  const [start, end] = list.range;
  if (list.flow) return text.slice(0, start).trimEnd() + lines([...list.toJSON(), ...paths]) + text.slice(end);
  const through = text.slice(0, end).trimEnd();
  const indent = text.slice(text.lastIndexOf('\n', start) + 1, start);
  return through + lines(paths, indent) + text.slice(through.length);
}
