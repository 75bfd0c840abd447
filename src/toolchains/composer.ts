import type { Toolchain } from './toolchain.js';

export const composer: Toolchain = {
  name: 'Composer',
  manifests: [{ file: /^composer\.json$/ }],
  installs: { vendor: ['autoload.php'] },
  ci: () => ({ install: ['composer install'], packages: ['composer'] }),
};
