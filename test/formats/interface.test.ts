import { expect, test } from 'vitest';
import * as library from '../../src/index.js';
import { RELEASED } from '../support/golden.js';
import { Project } from '../support/project.js';

test('the library has every released export', () => {
  const types = Object.fromEntries(Object.entries(library).map(([name, value]) => [name, typeof value]));
  expect(types).toMatchObject(RELEASED.exports);
});

test('the CLI has every released command and flag', async () => {
  const project = new Project();
  for (const [command, flags] of Object.entries(RELEASED.commands)) {
    const { stdout } = await project.cli([...command.split(' '), '--help'], { shared: [] });
    expect.soft(stdout.match(/--[a-z-]+/g), command).toEqual(expect.arrayContaining(flags));
  }
});

test('the server has every released tool, argument, field, resource and prompt, and requires nothing new', async () => {
  const { client } = await Project.create().connect();
  const { tools } = await client.listTools();
  for (const [name, released] of Object.entries(RELEASED.tools)) {
    const { inputSchema, outputSchema } = tools.find((tool) => tool.name === name);
    const types = Object.entries(inputSchema.properties).map(([argument, { type }]) => [argument, type]);
    expect.soft(Object.fromEntries(types), name).toMatchObject(released.arguments);
    expect.soft(released.required, name).toEqual(expect.arrayContaining(inputSchema.required ?? []));
    expect.soft(Object.keys(outputSchema.properties), name).toEqual(expect.arrayContaining(released.fields));
  }
  const { resources } = await client.listResources();
  const { resourceTemplates } = await client.listResourceTemplates();
  const { prompts } = await client.listPrompts();
  expect(resources.map(({ uri }) => uri)).toEqual(expect.arrayContaining(RELEASED.resources));
  expect(resourceTemplates.map(({ uriTemplate }) => uriTemplate)).toEqual(expect.arrayContaining(RELEASED.templates));
  expect(prompts.map(({ name }) => name)).toEqual(expect.arrayContaining(RELEASED.prompts));
});
