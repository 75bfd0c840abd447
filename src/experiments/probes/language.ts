import type { SyntaxNode, Tree } from '@lezer/common';

/** An expression that a probe can put a fault into. */
export interface Site {
  kind: 'return' | 'condition';
  from: number;
  to: number;
}

/** All that probes need to know of one language. */
export interface Language {
  parse(path: string, text: string): Tree;
  /** The site that a node of the tree holds, if any. */
  siteIn(node: SyntaxNode, text: string): Site | undefined;
  inverted(condition: string): string;
  /**
   * An expression that gives a wrong value of the same type. At its first use it appends "a" to the file `marker` if it
   * altered the value, and "u" if the value is of a type that it cannot alter.
   */
  falsified(expression: string, path: string, marker: string): string;
  /** Whether a node leaves nothing to run, as a type or an import does. */
  isInert(node: SyntaxNode, text: string): boolean;
  isStatement(node: SyntaxNode): boolean;
}

export function childrenOf(node: SyntaxNode): SyntaxNode[] {
  const children: SyntaxNode[] = [];
  for (let child = node.firstChild; child; child = child.nextSibling)
    if (!child.name.includes('Comment')) children.push(child);
  return children;
}

export function spanOf(kind: Site['kind'], nodes: readonly (SyntaxNode | null | undefined)[]): Site | undefined {
  const first = nodes[0];
  const last = nodes.at(-1);
  return first && last ? { kind, from: first.from, to: last.to } : undefined;
}
