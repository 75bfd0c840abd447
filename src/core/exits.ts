import type { JsonObject } from './json.js';
import { own } from './json.js';
import type { Outcome } from './outcome.js';

export const EXITS = { ok: 0, refused: 2, held: 3, rolledBack: 4 } as const;

/** How a command's result becomes its exit code. */
export type ExitRule = (result: JsonObject) => number;

const DECISION_EXITS: Record<Outcome, number> = { PROMOTE: EXITS.ok, HOLD: EXITS.held, ROLLBACK: EXITS.rolledBack };

export const alwaysOk: ExitRule = () => EXITS.ok;

/** A result without a known decision never exits 0. */
export const byDecision: ExitRule = ({ decision }) => own(DECISION_EXITS, String(decision)) ?? EXITS.held;

/** Exits `otherwise` unless the result's `field` is true. */
export const byFlag =
  (field: string, otherwise: number = EXITS.held): ExitRule =>
  (result) =>
    result[field] === true ? EXITS.ok : otherwise;
