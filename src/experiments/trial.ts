import type { Version } from '../change/sides.js';
import type { TestRun } from '../evidence/test-run.js';
import type { Mode } from '../languages/language.js';
import type { Denied } from './needs.js';

/** One alteration of a tree, made before anything runs. Nothing is written in place of a link or a folder. */
export type Edit =
  | { kind: 'write'; path: string; text: string }
  | { kind: 'append'; path: string; text: string }
  | { kind: 'remove'; path: string }
  /** Copies a file of the tree, if it is there. */
  | { kind: 'copy'; path: string; from: string }
  /** Makes a new path lead to another file of the tree. */
  | { kind: 'link'; path: string; target: string }
  /** Lays the operator's tests over the tree, as they are or with wrong expectations. Their content never reaches an experiment. */
  | { kind: 'hidden-tests'; digest: string; wrong?: { only: readonly string[] | null } };

/** One run of the policy's tests, on a tree that has one version of each side. */
export interface TrialSpec {
  /** What the reply calls it. Two specs that differ only here, or in `timeoutMs`, are one trial. */
  name: string;
  source: Version;
  tests: Version;
  edits?: readonly Edit[];
  /** Stops at the first failure, where the runner can. */
  bail?: boolean;
  env?: Readonly<Record<string, string>>;
  /** Commands to run besides the tests, and to keep the outputs of. */
  collect?: readonly string[];
  /** It runs code that nobody wrote, such as a fault or old code under new tests, or is the control of that. It gets no secrets. */
  risky?: boolean | undefined;
  /** Its notes then list the files outside the tree that Node and Python loaded. */
  tracesReads?: boolean;
  /** The fault that is on. `against` names what its control gave, since its result means nothing beside another. */
  fault?: { id: number; mode: Mode; against: string };
  /** Its tree and its build serve every trial that differs only in `fault`, since the code reads that as it runs. */
  isSwitched?: boolean;
  /** The one test file in its tree, if the lab may run it for several faults in one start of the runner. */
  onlyFile?: string | undefined;
  /** Runs one test file at a time. */
  inTurn?: boolean;
  /** It confirms a result that other trials may have disturbed, and is a trial of its own. Ask for it by itself. */
  alone?: boolean;
  /** The same trial once more. It is never taken from the cache, and replaces what is there. */
  repeat?: number;
  /** For each command, in place of the policy's limit. */
  timeoutMs?: number;
}

export interface TrialResult extends TestRun, Denied {
  /** By command. */
  exits: Record<string, number | null>;
  /** The collected result files, with paths relative to the tree. */
  outputs: { command: string; path: string; bytes: Uint8Array }[];
  /** What injected code noted. */
  notes: string;
  durationMs: number;
  /** Another trial ran beside it, and could be why it failed. */
  wasCrowded?: boolean;
  /** Its control ran after it, and passed. */
  wasRechecked?: boolean;
  /** An earlier call ran it, or another machine. */
  cached?: boolean;
}

/** Runs trials, in any order or at once, and each only once. Results come in the order of their specs. */
export interface Lab {
  run(specs: readonly TrialSpec[]): Promise<TrialResult[]>;
}

export async function runOne(lab: Lab, spec: TrialSpec): Promise<TrialResult> {
  const [result] = await lab.run([spec]);
  if (!result) throw new Error(`The lab gave no result for the trial "${spec.name}".`);
  return result;
}

/** The change as it is, in a scratch tree. Only a test that passes here shows anything. */
export const CONTROL: TrialSpec = { name: 'control', source: 'change', tests: 'change' };

export const RISKY_CONTROL: TrialSpec = { ...CONTROL, risky: true };

/** With more, a fault that never ends would waste too many others' time. */
export const FAULTS_A_START = 12;

/** How long to wait for a run that may never end, given one that did. */
export const patienceFor = ({ durationMs }: TrialResult): number => 3 * durationMs + 5_000;
