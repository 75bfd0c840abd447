import type { JsonObject } from '../../core/json.js';
import { dig } from '../../core/json.js';
import { asList, asText } from '../../evidence/reading.js';
import { startOf } from '../../host/files.js';

// Each client's own input and output. docs/agents.md has the table.

export const HOOK_CLIENTS = ['claude', 'cursor', 'codex', 'vscode', 'copilot', 'gemini'] as const;

export type HookClient = (typeof HOOK_CLIENTS)[number];

/** An agent's attempt to stop, in any client. */
export interface Stop {
  folders: string[];
  conversation: string | undefined;
  transcript: string | undefined;
  /** Why the agent is not claiming to be done, if it is not. */
  pause: string | undefined;
  /** Its last words are a question. */
  asks: boolean;
  /** The client says that no hook has sent it back in this turn. */
  isFirst: boolean;
  /** The client shows the person what the hook tells them. */
  showsNotices: boolean;
  /** At the start of a turn: the prompt is only what the hook sent back. */
  isEcho: boolean;
}

/** What to do about it: send the agent back, or let it stop with or without a word to the person. */
export type HookOutcome = { block: string } | { tell: string | undefined };

const textIn = (input: unknown, ...keys: string[]) => keys.map((key) => asText(dig(input, key))).find(Boolean);

function pauseIn(input: unknown): string | undefined {
  const status = textIn(input, 'status');
  if (status && status !== 'completed') return 'the agent was interrupted';
  if (dig(input, 'permission_mode') === 'plan') return 'the agent is only planning';
  // A shell, such as a development server, may never end.
  const waits = asList(dig(input, 'background_tasks')).some((task) => dig(task, 'type') !== 'shell');
  return waits ? 'the agent is waiting for background tasks' : undefined;
}

/** `claude -p` says so in a variable, and `codex exec` in the first line of its transcript. */
function isHeadless(client: string, transcript: string | undefined): boolean {
  if (client === 'claude') return process.env.CLAUDE_CODE_ENTRYPOINT === 'sdk-cli';
  return (
    client === 'codex' && transcript !== undefined && startOf(transcript, 2_000).includes('"originator":"codex_exec"')
  );
}

export function stopIn(input: unknown, named: HookClient): Stop {
  const client = clientOf(input, named);
  const cwd = textIn(input, 'cwd');
  const transcript = textIn(input, 'transcript_path', 'transcriptPath');
  return {
    folders: cwd
      ? [cwd]
      : asList(dig(input, 'workspace_roots')).flatMap((root) => asText(root)?.replace(/^\/(?=[A-Za-z]:)/, '') ?? []),
    conversation: textIn(input, 'session_id', 'sessionId', 'conversation_id') ?? transcript,
    transcript,
    pause: pauseIn(input),
    asks: /[?？][\s*_)"']*$/.test(textIn(input, 'last_assistant_message', 'prompt_response') ?? ''),
    isFirst: dig(input, 'stop_hook_active') === false,
    showsNotices: client !== 'copilot' && client !== 'cursor' && !isHeadless(client, transcript),
    isEcho: /^\W*(\S.{0,60}\s)?Gatewright: /.test(textIn(input, 'prompt') ?? ''),
  };
}

/** Some clients also run the hooks that were written for others, so the input has the last word. */
function clientOf(input: unknown, named: HookClient): HookClient | 'vscode-or-copilot' {
  const has = (key: string) => dig(input, key) !== undefined;
  if (has('cursor_version')) return 'cursor';
  if (has('turn_id')) return 'codex';
  if (has('prompt_response')) return 'gemini';
  if (has('stopReason') || has('stop_reason')) return 'copilot';
  const isShared =
    named === 'claude' || (named === 'copilot' && textIn(input, 'hook_event_name', 'hookEventName') === 'Stop');
  return isShared && has('timestamp') ? 'vscode-or-copilot' : named;
}

export function hookOutput(input: unknown, named: HookClient, outcome: HookOutcome): JsonObject {
  const client = clientOf(input, named);
  // Cursor's only field would be sent as the next prompt.
  if ('tell' in outcome)
    return outcome.tell === undefined || client === 'cursor' ? {} : { systemMessage: outcome.tell };
  const flat = { decision: 'block', reason: outcome.block };
  const nested = { hookSpecificOutput: { hookEventName: 'Stop', ...flat } };
  const isSubagent = textIn(input, 'hook_event_name', 'hookEventName') === 'SubagentStop';
  const shapes = {
    claude: flat,
    codex: flat,
    copilot: flat,
    cursor: { followup_message: outcome.block },
    gemini: { ...flat, decision: 'deny' },
    vscode: isSubagent ? flat : nested,
    'vscode-or-copilot': isSubagent ? flat : { ...flat, ...nested },
  };
  return shapes[client];
}
