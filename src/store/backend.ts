import { randomUUID } from 'node:crypto';
import { refuse } from '../core/errors.js';
import { label } from '../core/text.js';

/** What a place that keeps entries must offer. An entry is written once and never changes. */
export interface Backend {
  get(space: string, key: string): Promise<string | undefined>;
  /** Atomic and no-clobber. Returns the text that stands, which is an earlier writer's if there was one. */
  put(space: string, key: string, text: string): Promise<string>;
  keys(space: string, options?: { prefix?: string; most?: number }): Promise<string[]>;
  spaces(): Promise<string[]>;
  /** Only pruning removes an entry. */
  remove(space: string, key: string): Promise<void>;
  /** Moves a damaged entry, whole, to the space `ASIDE + space`. */
  setAside(space: string, key: string): Promise<void>;
  /** Where a person finds an entry. It names no folder of the machine. */
  nameOf(space: string, key: string): string;
  close(): Promise<void>;
}

export const ASIDE = 'aside.';

export const asideKey = (key: string): string => `${key}-${randomUUID()}`;

export const refuseDamaged = (backend: Backend, space: string, key: string): never =>
  refuse(
    'store-corrupt',
    `The store's entry ${label(backend.nameOf(space, key), 300)} is damaged or comes from a newer release. Run \`gatewright store check --repair\`.`,
  );
