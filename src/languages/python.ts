import { posix } from 'node:path';
import probe from './injected/probe.py?raw';
import type { Language } from './language.js';
import { moduleNames, NOTES_FILE } from './language.js';

const IMPORTED = (capture: string) => `[(dotted_name) ${capture} (aliased_import name: (dotted_name) ${capture})]`;
const BUILTINS = '__import__("builtins").__dict__';
/** The helper is made at its first use, since a statement cannot go just anywhere. A JSON string is a Python string too. */
const PROBE = `(${BUILTINS}.get("gatewright_probe") or ${BUILTINS}["exec"](${JSON.stringify(probe)}, {}) or ${BUILTINS}["gatewright_probe"])`;

export const python: Language = {
  name: 'Python',
  files: /\.py$/,
  grammar: 'tree-sitter-python/tree-sitter-python.wasm',
  spoiler: "\nraise RuntimeError('spoiled')\n",
  blocks: '(function_definition name: (_) @header) @block',
  statements: `
    (module (_) @statement)
    (block (_) @statement)
    (decorated_definition definition: (_) @statement)
    [(expression_statement) (return_statement) (raise_statement) (if_statement) (for_statement) (while_statement)]
      @executable
    [(comment) (import_statement) (import_from_statement) (future_import_statement) (expression_statement . (string) .)]
      @inert
    (_ ":" @body (block)) @owner
    (decorated_definition (decorator) @body) @owner`,
  imports: {
    query: `
      (import_statement name: ${IMPORTED('@module')})
      (import_from_statement module_name: (_) @module)
      (import_from_statement module_name: (_) @module name: ${IMPORTED('@member')})`,
    modulesOf(path, module, member = '') {
      const dots = module.search(/[^.]|$/);
      const start = dots > 0 ? posix.join(posix.dirname(path), '../'.repeat(dots - 1)) : '.';
      return [posix.join(start, ...module.split('.'), member)];
    },
    namesOf: (path) => moduleNames(path.replace(/(\/__init__)?\.py$/, '')),
  },
  faults: {
    query: `
      (if_statement condition: (_) @condition)
      (elif_clause condition: (_) @condition)
      (conditional_expression "if" (expression) @condition "else")
      (return_statement [(expression) (expression_list)] @return)`,
    unalterable: /^(None|self|NotImplemented|lambda\b.*)$/s,
    environmental: /TYPE_CHECKING|__name__\s*==|sys\.(platform|version_info)|os\.name/,
    inverted: (condition) => ` (not (${condition}))`,
    falsified: (expression) => ` ${PROBE}((${expression}), "${NOTES_FILE}")`,
    completed: (text) => text,
  },
};
