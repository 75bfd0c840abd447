import { type Command, Option } from 'commander';
import { advertisedSchema, parseArguments } from '../core/arguments.js';
import { refuse } from '../core/errors.js';
import { EXITS } from '../core/exits.js';
import { dig, isObject, type JsonObject, own } from '../core/json.js';
import { quote } from '../core/text.js';
import type { Tool } from '../core/tool.js';
import type { Call } from '../workspace/call.js';
import { addCommand, printResult, type SharedFlags, type Terminal, withCall, withSharedFlags } from './terminal.js';

/** A flag that is given once for each entry has a singular name. */
const SINGULAR = {
  packs: 'pack',
  parameters: 'param',
  slices: 'slice',
  reports: 'report',
  columns: 'column',
  variants: 'variant',
};
const PLACEHOLDERS = { boolean: '', object: ' <name=value...>', array: ' <value...>' };
const GROUPS = { package: 'Hand work between agents.', change: 'Check what an agent says it changed.' };

export const flagOf = (argument: string): string =>
  own(SINGULAR, argument) ?? argument.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`);

function parseJsonFlag(text: string, flag: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return refuse('arguments-invalid', `--${flag} takes JSON, got ${quote(text)}.`);
  }
}

const numberFrom = (text: string) => (text.trim() === '' || Number.isNaN(Number(text)) ? text : Number(text));

const BOOLEANS: Record<string, boolean> = { true: true, false: false };

/** A flag's text as the value that the tool's schema asks for. */
function argumentFrom(given: unknown, schema: unknown, flag: string): unknown {
  const type = dig(schema, 'type');
  if (type === 'number' || type === 'integer') return numberFrom(String(given));
  if (!Array.isArray(given)) return given;
  const words = given.map(String);
  if (type === 'array')
    return dig(schema, 'items', 'type') === 'object' ? words.flatMap((word) => parseJsonFlag(word, flag)) : words;
  const pairs = words.flatMap((word): [string, unknown][] => {
    const parsed = word.startsWith('{') ? parseJsonFlag(word, flag) : undefined;
    if (isObject(parsed)) return Object.entries(parsed);
    const [, name = '', text = ''] =
      /^([^=]+)=(.*)$/s.exec(word) ?? refuse('arguments-invalid', `--${flag} takes name=value, got ${quote(word)}.`);
    const wanted = dig(schema, 'properties', name, 'type');
    if (wanted === 'boolean') return [[name, own(BOOLEANS, text.toLowerCase()) ?? text]];
    return [[name, wanted === 'string' ? text : numberFrom(text)]];
  });
  return Object.fromEntries(pairs);
}

function optionFor(argument: string, schema: unknown, bare: string | undefined): Option {
  const placeholder = own(PLACEHOLDERS, String(dig(schema, 'type'))) ?? (bare ? ' [value]' : ' <value>');
  const option = new Option(`--${flagOf(argument)}${placeholder}`, String(dig(schema, 'description') ?? ''));
  return bare ? option.preset(bare) : option;
}

/** The operator may name any file that they can read. Tools stay confined to the root, so they are given its content. */
async function withOutsideFile(
  args: JsonObject,
  { cli: { anyPath, positional = '' } }: Tool<Call>,
  { session }: Call,
): Promise<JsonObject> {
  const given = args[positional];
  if (!anyPath || typeof given !== 'string' || /^(sha256:|gatewright:|\s*\{)/.test(given)) return args;
  const { readOutsideFile } = await import('../workflows/verify/outside-file.js');
  return { ...args, [positional]: readOutsideFile(session.root, given) ?? given };
}

async function viewOf(report: unknown, format: string, call: Call): Promise<string> {
  const [{ reviewRecord }, { recordView }] = await Promise.all([
    import('../workflows/discover/review-evaluation.js'),
    import('../render/record-view.js'),
  ]);
  return recordView(await reviewRecord(report, call), format === 'html' ? 'html' : 'markdown');
}

/** Gives a tool its command. Flags come from the tool's schema, so the two fronts cannot drift apart. */
export function addToolCommand(program: Command, tool: Tool<Call>, terminal: Terminal): void {
  const [first = '', second] = tool.cli.command.split(' ');
  const group =
    second &&
    (program.commands.find((command) => command.name() === first) ??
      addCommand(program, first, own(GROUPS, first) ?? '', tool.cli.example));
  const command = addCommand(group || program, second ?? first, tool.description, tool.cli.example).summary(
    `${tool.title}.`,
  );
  const schemas = dig(advertisedSchema(tool.input, 'input'), 'properties');
  const options = Object.keys(tool.input.shape).map((argument) => ({
    argument,
    option: optionFor(argument, dig(schemas, argument), own(tool.cli.bare, argument)),
  }));
  const { positional } = tool.cli;
  if (positional)
    command.argument(
      `[${positional}${dig(schemas, positional, 'type') === 'array' ? '...' : ''}]`,
      `the same as --${flagOf(positional)}`,
    );
  for (const { option } of options) command.addOption(option);
  if (tool.name === 'read_report')
    command.addOption(
      new Option('--format <format>', 'print a whole record as a page or a comment').choices(['html', 'markdown']),
    );
  if (tool.name === 'verify_report') command.option('--require-current', 'exit 3 unless the record is for this source');
  withSharedFlags(command).action(async () => {
    const flags = command.opts<SharedFlags & JsonObject>();
    const raw: JsonObject = {};
    for (const { argument, option } of options) {
      const flagged = flags[option.attributeName()];
      const placed = argument === positional ? command.processedArgs[0] : undefined;
      const given = Array.isArray(placed) ? [...placed, ...[flagged ?? []].flat()] : (flagged ?? placed);
      if (given !== undefined && !(Array.isArray(given) && given.length === 0))
        raw[argument] = argumentFrom(given, dig(schemas, argument), flagOf(argument));
    }
    const args = parseArguments(tool, raw);
    const result = await withCall(terminal, flags, async (call) => {
      const given = await withOutsideFile(args, tool, call);
      return typeof flags.format === 'string' ? viewOf(given.report, flags.format, call) : tool.run(given, call);
    });
    if (typeof result === 'string') terminal.stdout.write(result);
    else if (tool.name === 'evaluate_gates' && terminal.stdout.isTTY && !flags.json) {
      terminal.stdout.write(`${(await import('../render/brief.js')).renderBrief(result, !process.env.NO_COLOR)}\n`);
      terminal.exitCode = tool.cli.exit(result);
    } else
      printResult(
        terminal,
        result,
        flags.json,
        flags.requireCurrent && !result.current ? () => EXITS.held : tool.cli.exit,
      );
  });
}
