import { type Command, Option } from 'commander';
import { advertisedSchema, parseArguments } from '../core/arguments.js';
import { refuse } from '../core/errors.js';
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
    return [[name, dig(schema, 'properties', name, 'type') === 'string' ? text : numberFrom(text)]];
  });
  return Object.fromEntries(pairs);
}

function optionFor(argument: string, schema: unknown): Option {
  const placeholder = own(PLACEHOLDERS, String(dig(schema, 'type'))) ?? ' <value>';
  return new Option(`--${flagOf(argument)}${placeholder}`, String(dig(schema, 'description') ?? ''));
}

async function printView(terminal: Terminal, flags: SharedFlags, report: unknown, format: string): Promise<void> {
  const record = await withCall(terminal, flags, async (call) =>
    (await import('../workflows/discover/review-evaluation.js')).reviewEvaluation(report, call),
  );
  terminal.stdout.write(
    format === 'html'
      ? (await import('../render/html.js')).evaluationHtml(record)
      : (await import('../render/markdown.js')).evaluationMarkdown(record),
  );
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
    option: optionFor(argument, dig(schemas, argument)),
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
      new Option('--format <format>', 'print a whole evaluation as a page or a comment').choices(['html', 'markdown']),
    );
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
    if (typeof flags.format === 'string') return printView(terminal, flags, args.report, flags.format);
    printResult(terminal, await withCall(terminal, flags, (call) => tool.run(args, call)), flags.json, tool.cli.exit);
  });
}
