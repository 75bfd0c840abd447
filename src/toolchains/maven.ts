import type { Toolchain } from './toolchain.js';

export const maven: Toolchain = {
  name: 'Maven',
  manifests: [{ file: /^pom\.xml$/, isSourceWhole: true }],
  homes: { MAVEN_USER_HOME: '.m2' },
  // Java ignores TMPDIR.
  variables: ({ temporary }, { JAVA_TOOL_OPTIONS = '' }) => ({
    JAVA_TOOL_OPTIONS: `${JAVA_TOOL_OPTIONS} "-Djava.io.tmpdir=${temporary}"`.trim(),
  }),
  litter: () => ['target/'],
  ci: () => ({ install: [], packages: ['maven'] }),
};
