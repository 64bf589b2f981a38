// What the peers share: a short prompt, and tools that do the least that their names promise.
import { exec } from 'node:child_process';
import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';

export const MODEL = 'claude-sonnet-5-6';
export const TASK = 'Round every amount to whole cents, and keep the build and the tests passing.';

const OUTPUT_MAX_CHARS = 30_000;

function tool(name, description, ...fields) {
  const properties = Object.fromEntries(fields.map((field) => [field, { type: 'string' }]));
  return { name, description, input_schema: { type: 'object', properties, required: fields } };
}

/** All of a request but its messages. The top-level marker turns automatic caching on. */
export const REQUEST = {
  model: MODEL,
  max_tokens: 16_000,
  cache_control: { type: 'ephemeral' },
  system: 'You are a programmer. Do the task with the tools, then call submit_work.',
  tools: [
    tool('read_file', 'Reads a file.', 'path'),
    tool('edit_file', 'Replaces a text in a file.', 'path', 'old', 'new'),
    tool('bash', 'Runs a command.', 'command'),
    tool('submit_work', 'Ends the work.', 'summary'),
  ],
};

const TOOLS = {
  read_file: (root, { path }) => readFile(join(root, path), 'utf8'),
  async edit_file(root, input) {
    const before = await TOOLS.read_file(root, input);
    await writeFile(join(root, input.path), before.replace(input.old, input.new));
    return 'Edited.';
  },
  bash: (root, { command }) =>
    new Promise((resolve) => {
      exec(command, { cwd: root }, (error, stdout, stderr) =>
        resolve(`Exit code ${error?.code ?? 0}.\n${stdout}${stderr}`),
      );
    }),
};

export async function runTool(root, { name, input }) {
  return (await TOOLS[name](root, input)).slice(0, OUTPUT_MAX_CHARS);
}
