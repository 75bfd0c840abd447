import type { SyntaxNode } from '@lezer/common';
import { parser } from '@lezer/python';
import type { Language, Site } from './language.js';
import { childrenOf, spanOf } from './language.js';

/** There is no wrong value of these types. */
const UNALTERABLE = /^(None|self|NotImplemented|lambda\b.*)$/s;
/** Conditions on where the code runs, which no test can turn. */
const ENVIRONMENT = /TYPE_CHECKING|__name__\s*==|sys\.(platform|version_info)|os\.name/;

/** An `if` has its conditions as its own children, each after an `if` or an `elif`. */
function siteIn(node: SyntaxNode, text: string): Site | undefined {
  const follows = node.prevSibling?.name;
  if (
    (follows === 'if' || follows === 'elif') &&
    ['IfStatement', 'ConditionalExpression'].includes(node.parent?.name ?? '')
  )
    return ENVIRONMENT.test(text.slice(node.from, node.to)) ? undefined : spanOf('condition', [node]);
  const site = node.name === 'ReturnStatement' ? spanOf('return', childrenOf(node).slice(1)) : undefined;
  return site && !UNALTERABLE.test(text.slice(site.from, site.to)) ? site : undefined;
}

const FALSIFY = `
def probed(value, marks=set()):
    def wrong(v):
        kind = type(v)
        if kind is bool: return not v
        if kind in (int, float): return v + 1 + abs(v) // 2
        if kind in (str, bytes): return ("~" if kind is str else b"~") + v
        if kind is list and v: return v[:-1]
        if kind in (set, frozenset) and v: return kind()
        if kind is tuple and any(wrong(x) is not x for x in v): return tuple(map(wrong, v))
        if kind is dict and any(wrong(x) is not x for x in v.values()): return {k: wrong(x) for k, x in v.items()}
        return v
    result = wrong(value)
    mark = "u" if result is value else "a"
    if mark not in marks:
        marks.add(mark)
        with open(MARKER, "a", encoding="ascii") as file: file.write(mark)
    return result
`;

export const python: Language = {
  parse: (_, text) => parser.parse(text),
  siteIn,
  inverted: (condition) => ` (not (${condition}))`,
  falsified(expression, _, marker) {
    // A JSON string is a Python string too. The helper is made once, and kept on the module that holds the builtins.
    const source = JSON.stringify(FALSIFY.replace('MARKER', () => JSON.stringify(marker)));
    const kept = '__import__("builtins").__dict__';
    return ` (${kept}.get("probed") or ${kept}["exec"](${source}, ${kept}) or ${kept}["probed"])((${expression}))`;
  },
  isInert: (node) =>
    ['ImportStatement', 'Comment'].includes(node.name) ||
    (node.name === 'ExpressionStatement' && node.firstChild?.name === 'String'),
  isStatement: ({ name }) => /(Statement|Definition)$/.test(name),
};
