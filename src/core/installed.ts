import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';

/** A path inside the installed package. Shipped files are found from here, never from the working directory. */
export function installedPath(...parts: string[]): string {
  return join(dirname(createRequire(import.meta.url).resolve('gatewright/package.json')), ...parts);
}
