import { spawnSync } from 'node:child_process';

/**
 * Whether the tests that need `what` can run. On a bare machine they are skipped aloud;
 * in CI nothing may be skipped, so a lack is an error.
 */
export function available(what, isPresent) {
  if (isPresent) return true;
  if (process.env.CI) throw new Error(`CI skips nothing, but ${what} is missing.`);
  process.stderr.write(`Skipping the tests that need ${what}: it is not installed.\n`);
  return false;
}

export function findProgram(name) {
  const found = spawnSync('sh', ['-c', 'command -v "$1"', 'sh', name], { encoding: 'utf8' });
  return found.status === 0 ? found.stdout.trim() : null;
}

export function hasProgram(name) {
  return available(name, findProgram(name) !== null);
}
