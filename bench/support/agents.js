import assert from 'node:assert/strict';
import { startInstantModel } from './instant-model.js';
import { callInProcess } from './processes.js';

export const SUBMIT = { name: 'submit_work', input: { summary: 'Done.' } };

/** Has one of the loops in agents/ work on `repo`, in a process of its own, until it submits. */
export async function runAgent(agent, { url, apiKey }, options) {
  const module = new URL(`../agents/${agent}.js`, import.meta.url);
  const { value, peakMegabytes } = await callInProcess(module, { url, apiKey, ...options });
  return { ...value, peakMegabytes };
}

/** Runs an agent through `calls` on the instant model. Its start and its end are not timed. */
export async function timeAgent(agent, calls, options) {
  const model = await startInstantModel([...calls, SUBMIT]);
  try {
    const result = await runAgent(agent, model, options);
    const stepsMs = model.stepsMs();
    assert.equal(stepsMs.length, calls.length, `${agent} took another number of steps.`);
    return {
      ...result,
      stepsMs,
      totalMs: stepsMs.reduce((sum, ms) => sum + ms),
      transcript: JSON.stringify(model.lastRequest().messages),
    };
  } finally {
    model.close();
  }
}
