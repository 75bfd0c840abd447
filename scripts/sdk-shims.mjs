// Replaces the SDK's Node shims in the bundle. They load Ajv at start, to check elicited input, which we never ask for;
// the SDK's other validator is a seventh of the size.
export { default as process } from 'node:process';
export { CfWorkerJsonSchemaValidator as DefaultJsonSchemaValidator } from '@modelcontextprotocol/server/validators/cf-worker';
