import { execSync } from 'node:child_process';
import { existsSync, lstatSync, mkdirSync, realpathSync, rmSync } from 'node:fs';
import { join } from 'node:path';

// For `npm install --global GIT_URL`, npm sets its temporary clone up with that same flag. The clone then lacks our tools,
// and the global folder has become a link to it, through which npm would unpack the package into the clone.
if (!existsSync('node_modules/esbuild'))
  execSync('npm ci --global=false --location=project --include=dev --ignore-scripts', { stdio: 'inherit' });

const { npm_config_global_prefix: prefix = '' } = process.env;
const installed = join(prefix, process.platform === 'win32' ? '' : 'lib', 'node_modules/gatewright');
const isTemporary = /_cacache[\\/]tmp[\\/]git-clone/.test(process.cwd());
if (
  isTemporary &&
  existsSync(installed) &&
  lstatSync(installed).isSymbolicLink() &&
  realpathSync(installed) === process.cwd()
) {
  rmSync(installed);
  mkdirSync(installed);
}

await import('./build.mjs');
