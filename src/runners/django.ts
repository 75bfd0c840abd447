import { pip, pythonOf } from '../toolchains/pip.js';
import { inPython, ownScriptOf, PYTHON_TEST_FILES, pythonRunnerOf } from './proposing/python-project.js';
import type { Runner } from './runner.js';
import { program } from './runner.js';

export const django: Runner = {
  name: 'django',
  toolchain: pip,
  find: program(/^(manage\.py|django(-admin)?)$/, 'test'),
  telltales: /\bmail\.outbox\b|['"]testserver['"]/,
  testFiles: [...PYTHON_TEST_FILES, '**/{test_settings,settings_test,settings/test*}.py'],
  bailArgs: ['--failfast'],
  reportsOnStderr: true,
  propose(project) {
    const script = ownScriptOf(project);
    if (!script || pythonRunnerOf(project) !== 'django') return undefined;
    const own = script === 'manage.py' ? [script, 'test', '--noinput'] : [script];
    return {
      ...inPython(project, 'django', {
        argv: [...own, '--verbosity=2'],
        runner: 'django',
        stdout: 'reports/django.txt',
      }),
      own: { argv: [...pythonOf(project), ...own] },
    };
  },
};
