// The share of tokens that masking removes from logs that real runners and compilers wrote.
import { readdirSync, readFileSync } from 'node:fs';
import { maskOutput } from '../../dist/engine/context/mask.js';
import { countTokens } from '../../dist/engine/context/tokens.js';

const LOGS = new URL('../../test/fixtures/logs/', import.meta.url);
/** The other logs are of tests, whose runner is told from the output. */
const BUILD_COMMANDS = { 'tsc.log': 'tsc', 'gcc.log': 'gcc', 'cargo-build.log': 'cargo build' };

function tokensOf(name) {
  const output = readFileSync(new URL(name, LOGS), 'utf8');
  const command = BUILD_COMMANDS[name] ?? 'make test';
  const { text } = maskOutput({ command, output, exitCode: 1, outputId: 'o1' });
  return { before: countTokens(output), after: countTokens(text) };
}

function removedPercent(logs) {
  const sum = (key) => logs.reduce((tokens, log) => tokens + log[key], 0);
  return 100 * (1 - sum('after') / sum('before'));
}

export default function measure() {
  const logs = readdirSync(LOGS).map(tokensOf);
  const all = [removedPercent(logs)];
  const each = logs.map((log) => removedPercent([log]));
  return [
    {
      name: `Tokens masked, of ${logs.length} logs together`,
      unit: '%',
      samples: all,
      atLeast: 85,
    },
    { name: 'Tokens masked, log by log', unit: '%', samples: each },
  ];
}
