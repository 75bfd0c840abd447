import { randomUUID } from 'node:crypto';
import { readCache, writeCache } from '../../store/cache-file.js';
import { keyOf } from '../../store/store.js';
import type { SourceState } from '../../workspace/scan/source-state.js';
import type { Workspace } from '../../workspace/workspace.js';
import type { HookOutcome } from './clients.js';

const VERSION = 'turn 1';
/** Cursor's own default. Other clients allow more, or have no cap. */
export const MOST_BLOCKS = 5;
const VERDICTS_SEARCHED = 20;

export const NOTHING = { tell: undefined };

export interface Turn {
  workspace: Workspace;
  source: SourceState;
  /** The commit that the conversation began at, where that is what is trusted. */
  start: string | undefined;
  turns: Turns;
}

/** What the hook remembers of one conversation, at the source that has this digest. */
export class Turns {
  constructor(
    private readonly workspace: Workspace,
    private readonly conversation: string,
    private readonly source: string,
  ) {}

  #fileOf(what: 'start' | 'hang'): string {
    const { session, root } = this.workspace;
    return session.cachePath('bases', `${what} ${root} ${this.conversation}`);
  }

  begin(): void {
    writeCache(this.#fileOf('start'), VERSION, this.source);
  }

  get changedNothing(): boolean {
    return readCache<string>(this.#fileOf('start'), VERSION) === this.source;
  }

  noteHang(): void {
    writeCache(this.#fileOf('hang'), VERSION, this.source);
  }

  get hangs(): boolean {
    return readCache<string>(this.#fileOf('hang'), VERSION) === this.source;
  }

  /** True for the first hook that comes with some words in this conversation, even of two at once. */
  async isFirstTo(...words: string[]): Promise<boolean> {
    const { mark, markSchema } = await import('../../workspace/ledgers.js');
    const ours = mark(randomUUID());
    const key = keyOf([this.workspace.base, this.conversation, ...words].join(' '));
    return (await this.workspace.store.put('nudge', key, markSchema, ours)).value === ours.value;
  }

  async tellOnce(notice: string): Promise<HookOutcome> {
    return (await this.isFirstTo(this.source, notice)) ? { tell: notice } : NOTHING;
  }

  /** Counts a time that the agent is sent back, and tells whether it may be. The count starts again at each PROMOTE. */
  async mayBlock(): Promise<boolean> {
    const { verdictsInCheckout } = await import('../../workspace/history.js');
    let promoted = '';
    let read = 0;
    for await (const { decision, report } of verdictsInCheckout(this.workspace)) {
      if (decision === 'PROMOTE') promoted = report;
      if (promoted || ++read >= VERDICTS_SEARCHED) break;
    }
    return (await this.workspace.store.reserve(`nudges ${this.conversation} ${promoted}`, this.source)) <= MOST_BLOCKS;
  }
}
