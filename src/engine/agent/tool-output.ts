import { fitEnds } from '../context/fit.js';
import { maskOutput } from '../context/mask.js';
import { estimateTokens } from '../context/tokens.js';
import type { ToolResult } from './entries.js';
import { pageOf } from './tools/pages.js';
import type { Run, ToolOutput } from './types.js';

type Presented = Pick<ToolResult, 'text' | 'whole' | 'maskedFromChars'>;

/** What the model sees of a tool's output. When that is not all of it, the whole is stored. */
export async function present(
  run: Run,
  tool: string,
  output: ToolOutput,
  outputId: string,
): Promise<Presented> {
  const { command } = output;
  const whole = output.isRedacted ? output.text : await run.redactor.redact(output.text);
  const masked = command
    ? maskOutput({ command: command.line, exitCode: command.exitCode, output: whole, outputId })
    : ({ text: whole, kind: 'other', isMasked: false } as const);

  const maxChars = run.window.outputChars;
  const facts = { tool, kind: masked.kind, chars: masked.text.length, maxChars };
  const { verdict, reasons } = await run.policies.decide('output', facts);
  const isTooLong = facts.chars > maxChars;
  let shown = masked.text;
  if (isTooLong)
    shown = command ? bothEnds(shown, maxChars, outputId) : pageOf(whole, outputId, maxChars);
  else if (verdict === 'deny') shown = `The output is withheld. ${reasons.join(' ')}`;
  else if (verdict === 'advise') shown = [shown, ...reasons].join('\n');

  if (command) shown = `${await run.redactor.redact(command.status)}\n${shown}`;
  const text = shown.trimEnd() || 'No output.';
  if (!masked.isMasked && !isTooLong) return { text };
  return {
    text,
    whole: await run.store.blobs(run.featureId).put(whole.toWellFormed()),
    maskedFromChars: command && whole.length,
  };
}

function bothEnds(text: string, maxChars: number, outputId: string): string {
  const ends = fitEnds(text, estimateTokens(text) * (maxChars / text.length));
  return `${ends}\n[Shortened. For the rest call read_output with id "${outputId}".]`;
}
