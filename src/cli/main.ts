#!/usr/bin/env node
import { createRequire } from 'node:module';
import { Command, InvalidArgumentError, Option } from 'commander';
import { GATEWAY_INFO } from '../protocol/versions.ts';

const program = new Command('portico')
  .description('One OAuth-protected address in front of all your MCP servers.')
  .version(GATEWAY_INFO.version)
  .showHelpAfterError('Add --help to see the options.');

/** Each command is a module of its name that exports `run(options, operands)`, and is loaded only when asked for. */
function command(name: string, description: string): Command {
  const added = program.command(name).description(description);
  return added
    .option('-c, --config <file>', 'the config file (default: portico.yaml, if there is one)')
    .action(async () => (await load(`./${name}.js`)).run(added.opts(), added.args));
}

/** `import` makes several trips to the thread pool for each of some hundred files, and `require` none. */
function load(file: string) {
  return process.features.require_module ? createRequire(import.meta.url)(file) : import(file);
}

function repeated(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

function port(value: string): number {
  if (/^\d+$/.test(value) && Number(value) <= 65535) return Number(value);
  throw new InvalidArgumentError('A port is a number from 0 to 65535.');
}

command('serve', 'run the gateway')
  .usage('[options] [-- command args...]')
  .option('--upstream <name=url>', 'serve this HTTP server too (repeatable)', repeated)
  .option('--openapi <name=url>', 'serve this REST service too, by its OpenAPI document (repeatable)', repeated)
  .option('--port <number>', 'the public port (default: 8080)', port)
  .option('--admin-port <number>', 'the admin port (default: 9090)', port)
  .option('--name <name>', 'the name of the stdio server after --', 'server')
  .option('--env <name[=value]>', 'give the stdio server this variable (repeatable)', repeated)
  .argument('[command...]', 'a stdio server to put online, after --');

command('token', 'print an access token for the whole gateway')
  .option('--user <name>', 'who it is for', 'admin')
  .option('--group <name>', 'a group of theirs (repeatable)', repeated)
  .option('--scope <scope>', 'a scope that it carries (repeatable)', repeated)
  .option('--ttl <duration>', 'how long it lasts', '1h');

command('code', 'print a one-time code for the sign-in page').option('--user <name>', 'whom it signs in', 'admin');

command('reseal', 'encrypt stored state again, under the first secret');

command('check', 'check the config, and reach everything that it names');

command('calls', 'list calls from the history, newest first')
  .option('--user <name>', 'an e-mail address or a subject')
  .option('--group <name>', 'a group of the caller')
  .option('--client <id>', 'an OAuth client, by id or name')
  .option('--server <name>', 'the server that was called')
  .option('--method <name>', 'a method, such as tools/call')
  .option('--name <name>', "a tool, prompt or resource, in the server's own names")
  .option('--outcome <outcome>', 'an outcome, or "error" for any failure')
  .option('--request-id <id>', 'the id in an error or a log line')
  .option('--from <time>', 'an ISO 8601 date or time')
  .option('--to <time>', 'the same; a date includes that day')
  .option('--limit <number>', 'the most calls (default: 100, and all of them as CSV)')
  .option('--cursor <cursor>', 'go on from an earlier page')
  .addOption(new Option('--format <format>', 'how to print them').choices(['table', 'json', 'csv']).default('table'));

command('explain', 'say which rule decides a call, and why')
  .requiredOption('--server <name>', 'the server that is called')
  .option('--tool <name>', "the tool, in the server's own names")
  .option('--prompt <name>', 'the prompt')
  .option('--resource <uri>', 'the resource')
  .option('--skill <name>', 'the skill')
  .option('--event <name>', 'the event type')
  .option('--method <name>', 'any other method')
  .option('--args <json>', "the call's arguments", '{}')
  .option('--annotations <json>', "the tool's annotations (default: the specification's defaults)")
  .option('--schema <json>', "the tool's input schema, whose defaults conditions see")
  .option('--mark <label>', 'a mark that the caller has (repeatable)', repeated)
  .option('--user <name>', 'who calls', 'admin')
  .option('--group <name>', 'a group of theirs (repeatable)', repeated)
  .option('--scope <scope>', 'a scope of their token (repeatable)', repeated)
  .option('--client <id>', 'their OAuth client')
  .option('--claims <json>', 'further claims of their token', '{}')
  .option('--json', 'print the explanation as JSON');

try {
  await program.parseAsync();
} catch (error) {
  console.error(error instanceof Error ? error.message : error);
  process.exit(1);
}
