import { createHash } from 'node:crypto';
import canonicalize from 'canonicalize';

/** RFC 8785 JSON. */
export const canonicalJson = (value: unknown): string => canonicalize(value) ?? 'null';

export function digestOfBytes(content: Uint8Array | string): string {
  return `sha256:${createHash('sha256').update(content).digest('hex')}`;
}

export const digestOf = (value: unknown): string => digestOfBytes(canonicalJson(value));

export const hexOf = (digest: string): string => digest.slice('sha256:'.length);

export const sameJson = (a: unknown, b: unknown): boolean => canonicalJson(a) === canonicalJson(b);

/** Adds a `digest` member that covers all the others. */
export function seal<T extends object>(body: T): T & { digest: string } {
  return { ...body, digest: digestOf(body) };
}

export function isSealed({ digest, ...body }: { digest: string }): boolean {
  return digest === digestOf(body);
}
