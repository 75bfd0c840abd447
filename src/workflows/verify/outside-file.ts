import { basename, resolve } from 'node:path';
import { decodeJson } from '../../core/decode.js';
import { refuse } from '../../core/errors.js';
import { isObject } from '../../core/json.js';
import { LIMITS } from '../../core/limits.js';
import { label } from '../../core/text.js';
import { readBounded, realPath, statOf } from '../../host/files.js';
import { within } from '../../host/paths.js';

/** The document at a path from the current folder, if that is a file outside the workspace. */
export function readOutsideFile(root: string, path: string): unknown {
  const absolute = realPath(resolve(path));
  const inWorkspace =
    within(root, realPath(resolve(root, path))) !== undefined && statOf(resolve(root, path)) !== undefined;
  if (inWorkspace || within(root, absolute) !== undefined || !statOf(absolute)?.isFile()) return undefined;
  const name = label(basename(path));
  const document = decodeJson(readBounded(absolute, name, LIMITS.recordBytes), name);
  return isObject(document) ? document : refuse('envelope-invalid', `${name} is not a signed record.`);
}
