import { capped, hasText, takeLines } from './lines.js';
import { RUNNERS, type Runner } from './runners.js';

export const FAILING_NAMES_MAX = 50;
const COUNT_LINES_MAX = 12;
const FAILURE_MAX_LINES = 30;
const FAILURE_MAX_CHARS = 1500;
const TAIL_SEARCHED_CHARS = 16 * 1024;

const NOISE =
  /^\s*(at |❯ )?.*(node:(internal|async_hooks)|node_modules\/.*:\d+:\d+)|^\s*at (org\.junit|org\.apache\.maven|java\.base)|^\s*(duration_ms:|failureType:|---$|note: run with `RUST_BACKTRACE|new Promise \(<anonymous>\))/;

export function hasTestCounts(output: string): boolean {
  return runnersOf(output.slice(-TAIL_SEARCHED_CHARS).split('\n')).length > 0;
}

/**
 * The counts, the failing tests' names and the first failure. Undefined when they would not
 * explain the run: the runner is unknown, or it failed with no failing test.
 */
export function summarizeTests(lines: string[], hasFailed: boolean): string[] | undefined {
  const runners = runnersOf(lines);
  const counts = lines.filter((line) => runners.some((runner) => runner.counts.test(line)));
  const names = [...new Set(runners.flatMap((runner) => failingNames(runner, lines)))];
  const totals = capped(counts, COUNT_LINES_MAX);
  if (names.length === 0) return hasFailed || counts.length === 0 ? undefined : totals;
  const failure = runners
    .map((runner) => firstFailure(runner, lines))
    .find((found) => found.length > 0);
  return [
    ...totals,
    'Failing:',
    ...capped(names, FAILING_NAMES_MAX),
    ...(failure ? ['First failure:', ...failure] : []),
  ];
}

function runnersOf(lines: string[]): Runner[] {
  return Object.values(RUNNERS).filter((runner) => lines.some((line) => runner.counts.test(line)));
}

function failingNames(runner: Runner, lines: string[]): string[] {
  return lines.flatMap((line) => runner.failing.exec(line)?.[1] ?? []);
}

function firstFailure(runner: Runner, lines: string[]): string[] {
  const start = lines.findIndex((line) => runner.failureStart.test(line));
  if (start === -1) return [];
  const end = lines.findIndex((line, index) => index > start && runner.failureEnd.test(line));
  const account = lines.slice(start, end === -1 ? undefined : end);
  const telling = account.filter((line) => hasText(line) && !NOISE.test(line));
  return takeLines(telling, FAILURE_MAX_LINES, FAILURE_MAX_CHARS);
}
