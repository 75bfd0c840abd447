// For `npm install --global GIT_URL`, npm installs this clone's tools globally too, and so leaves it without them.
import { execSync } from 'node:child_process';
import { existsSync } from 'node:fs';

if (!existsSync('node_modules/esbuild'))
  execSync('npm ci --global=false --location=project --include=dev --ignore-scripts', { stdio: 'inherit' });
await import('./build.mjs');
