import { cargo } from '../toolchains/cargo.js';
import type { Runner } from './runner.js';
import { program } from './runner.js';

const COMMAND = { argv: ['cargo', 'test', '--workspace', '--no-fail-fast'], stdout: 'reports/cargo-test.txt' };

export const cargoTest: Runner = {
  name: 'cargo',
  toolchain: cargo,
  find: program(/^cargo$/, 'test'),
  telltales: /\bRUST_TEST_\w+|\bNEXTEST\w*/,
  testFiles: ['**/tests/**', '**/tests.rs', '**/snapshots/**', '.cargo/**'],
  propose({ has, paths, read }) {
    if (!has('Cargo.toml')) return undefined;
    const hasFeatures = paths.some(
      (path) => path.endsWith('Cargo.toml') && /^\[features\]|optional *= *true/m.test(read(path)),
    );
    if (!hasFeatures) return { tests: { cargo: COMMAND } };
    // Code behind a feature is otherwise never built. Some features exclude each other, or need a nightly compiler.
    return {
      tests: { cargo: { ...COMMAND, argv: [...COMMAND.argv, '--all-features'] } },
      fallbacks: { cargo: COMMAND },
    };
  },
};
