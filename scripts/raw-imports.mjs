import { readFileSync } from 'node:fs';
import { join } from 'node:path';

/** `import text from './file?raw'`, as Vite has it for the tests. */
export const rawImports = {
  name: 'raw',
  setup(bundler) {
    bundler.onResolve({ filter: /\?raw$/ }, ({ path, resolveDir }) => ({
      path: join(resolveDir, path.replace('?raw', '')),
      suffix: '?raw',
    }));
    bundler.onLoad({ filter: /injected/ }, ({ path }) => ({ contents: readFileSync(path), loader: 'text' }));
  },
};
