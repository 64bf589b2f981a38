import { fork } from 'node:child_process';
import { once } from 'node:events';
import { mkdtemp, realpath, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

const CALLEE = new URL('callee.js', import.meta.url);

/**
 * Calls a module's default export in a new process, with `scratch` (an empty directory, deleted
 * afterwards) beside the given options. Gives its `value` and the process's `peakMegabytes`.
 */
export async function callInProcess(moduleUrl, options = {}) {
  const scratch = await realpath(await mkdtemp(join(tmpdir(), 'breakwater-bench-')));
  try {
    // Standard output is kept for the table.
    const child = fork(CALLEE, [String(moduleUrl)], { stdio: ['ignore', 'ignore', 2, 'ipc'] });
    let answer;
    child.once('message', (message) => {
      answer = message;
    });
    child.send({ scratch, ...options });
    const [exitCode, signal] = await once(child, 'close');
    if (!answer) throw new Error(`${moduleUrl} ended with ${signal ?? `exit code ${exitCode}`}.`);
    return answer;
  } finally {
    await rm(scratch, { recursive: true, force: true, maxRetries: 5 });
  }
}

/** Runs the sides in turn, round after round, so that a busy moment falls on all of them alike. */
export async function interleave(rounds, sides) {
  const results = Object.fromEntries(Object.keys(sides).map((name) => [name, []]));
  for (let round = 0; round < rounds; round += 1) {
    for (const [name, run] of Object.entries(sides)) results[name].push(await run(round));
  }
  return results;
}

export async function elapsedMs(work) {
  const startedAt = performance.now();
  await work();
  return performance.now() - startedAt;
}
