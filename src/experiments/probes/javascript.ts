import type { SyntaxNode } from '@lezer/common';
import { parser } from '@lezer/javascript';
import type { Language, Site } from './language.js';
import { childrenOf, spanOf } from './language.js';

const isTypeScript = (path: string) => /\.[cm]?tsx?$/.test(path);
/** There is no wrong value of these types. */
const UNALTERABLE = /^((null|undefined|this)$|void\b|(async\s*)?(function\b|\(?[\w\s,]*\)?\s*=>)|<)/;
/** Conditions on where the code runs, which no test can turn. */
const ENVIRONMENT =
  /require\.main|import\.meta\.(main|hot|env|vitest)|process\.(platform|env\.NODE_ENV)|__[A-Z_]+__|typeof (window|document|process)\b/;

const NAMES_AN_ARROW = ['VariableDeclaration', 'PropertyDeclaration', 'ExportDeclaration'];

function siteIn(node: SyntaxNode, text: string): Site | undefined {
  if (node.name === 'IfStatement') {
    const condition = node.getChild('ParenthesizedExpression');
    return condition ? spanOf('condition', childrenOf(condition).slice(1, -1)) : undefined;
  }
  if (node.name === 'ConditionalExpression') return spanOf('condition', [node.firstChild]);
  // The value of a callback is often unused, but that of a named arrow function is its result.
  const isNamedArrow =
    node.name === 'ArrowFunction' &&
    NAMES_AN_ARROW.includes(node.parent?.name ?? '') &&
    node.lastChild?.name !== 'Block';
  if (node.name !== 'ReturnStatement' && !isNamedArrow) return undefined;
  const site = spanOf(
    'return',
    isNamedArrow
      ? [node.lastChild]
      : childrenOf(node)
          .slice(1)
          .filter(({ name }) => name !== ';'),
  );
  return site && !UNALTERABLE.test(text.slice(site.from, site.to)) ? site : undefined;
}

/** On one line, so that no line number moves. `ANY` marks where TypeScript needs a type. */
const FALSIFY = `
  let altered = false;
  const wrong = (v ANY, depth ANY) ANY => {
    const type = typeof v;
    if (type === 'number' || type === 'bigint' || type === 'string' || type === 'boolean') {
      altered = true;
      if (type === 'number') return Number.isFinite(v) ? v + 1 + Math.abs(v) / 2 - ((Math.abs(v) / 2) % 1) : 0;
      return type === 'bigint' ? ~v : type === 'string' ? '~' + v : !v;
    }
    if (Array.isArray(v) && v.length > 0) { altered = true; return v.slice(0, -1); }
    if (depth > 1 || type !== 'object' || v === null || Object.getPrototypeOf(Object.getPrototypeOf(v) || Object.prototype) !== null) return v;
    const copy ANY = {};
    for (const key of Object.keys(v)) copy[key] = wrong(v[key], depth + 1);
    return altered ? copy : v;
  };
  const noted = (v ANY) ANY => {
    const result = wrong(v, 0);
    const world ANY = globalThis;
    const mark = altered ? 'a' : 'u';
    if (!world['probed ' + mark] && world.process && world.process.getBuiltinModule) world.process.getBuiltinModule('fs').appendFileSync(MARKER, mark);
    world['probed ' + mark] = true;
    return result;
  };
  const given ANY = value;
  const result ANY = given instanceof Promise ? given.then(noted) : noted(given);
  return result;`.replace(/\n\s*/g, ' ');

const INERT = [
  'InterfaceDeclaration',
  'TypeAliasDeclaration',
  'AmbientDeclaration',
  'ImportDeclaration',
  'LineComment',
  'BlockComment',
  ';',
];

export const javascript: Language = {
  parse: (path, text) =>
    parser
      .configure({ dialect: [isTypeScript(path) && 'ts', !/\.[cm]?ts$/.test(path) && 'jsx'].filter(Boolean).join(' ') })
      .parse(text),
  siteIn(node, text) {
    const site = siteIn(node, text);
    return site?.kind === 'condition' && ENVIRONMENT.test(text.slice(site.from, site.to)) ? undefined : site;
  },
  inverted: (condition) => `!(${condition})`,
  falsified(expression, path, marker) {
    const typed = isTypeScript(path);
    const body = FALSIFY.replaceAll(' ANY', typed ? ': any' : '').replace('MARKER', () => JSON.stringify(marker));
    return ` (function ${typed ? '<T>(value: T): T' : '(value)'} {${body} })((${expression}))`;
  },
  isInert: (node, text) =>
    INERT.includes(node.name) ||
    (node.name === 'ExportDeclaration' &&
      /^export\s+(type|interface|declare|\*|\{)/.test(text.slice(node.from, node.from + 40))),
  isStatement: ({ name }) => /(Statement|Declaration)$/.test(name),
};
