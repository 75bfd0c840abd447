import type { Toolchain } from './toolchain.js';
import { pinIn } from './toolchain.js';

export const go: Toolchain = {
  name: 'Go',
  manifests: [{ file: /^go\.mod$/, isSourceWhole: true }],
  locks: /(^|\/)go\.(sum|work)$/,
  installs: { vendor: ['modules.txt'] },
  homes: { GOENV: '.config/go/env', GOPATH: 'go' },
  variables: ({ builds, temporary }) => ({ GOCACHE: builds, GOTMPDIR: temporary }),
  ci: (project) => ({
    install: [],
    packages: ['golang-go'],
    pin: pinIn(project, 'go', { 'go.work': /^go +(\S+)/m, 'go.mod': /^go +(\S+)/m }),
  }),
};
