import { pip } from '../toolchains/pip.js';
import { inPython, ownScriptOf, PYTHON_TEST_FILES, pythonRunnerOf } from './proposing/python-project.js';
import type { Runner } from './runner.js';

export const unittest: Runner = {
  name: 'unittest',
  toolchain: pip,
  find: (argv) => argv.indexOf('unittest'),
  telltales: /['"]unittest['"]|\b(import|from) unittest\b/,
  testFiles: PYTHON_TEST_FILES,
  bailArgs: ['--failfast'],
  reportsOnStderr: true,
  propose(project) {
    if (pythonRunnerOf(project) !== 'unittest') return undefined;
    // Nothing says which flags a script takes, so its exit is all that it gives.
    const script = ownScriptOf(project);
    if (script) return { ...inPython(project, 'test', { argv: [script] }), namedFiles: [script] };
    // Discovery only enters packages.
    const folder = ['tests', 'test'].find((name) => project.has(name) && !project.has(`${name}/__init__.py`));
    const argv = ['-m', 'unittest', 'discover', '-v', ...(folder ? ['-s', folder] : [])];
    return inPython(project, 'unittest', { argv, stdout: 'reports/unittest.txt' });
  },
};
