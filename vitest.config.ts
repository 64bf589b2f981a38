import { availableParallelism } from 'node:os';
import { defineConfig } from 'vitest/config';
import { SlowFirst } from './test/support/slow-first.js';

// Generous, because tests drive real servers on shared machines. No test asserts on time.
const TEST_TIMEOUT_MS = 180_000;

/** These set up Temporal's runtime, of which a process has one. */
const IN_OWN_PROCESS = ['test/temporal/*.test.ts'];

const COMMON = {
  // Tests stay on loopback, and reading these certificates triples the time Node takes to start.
  env: { NODE_EXTRA_CA_CERTS: '' },
  testTimeout: TEST_TIMEOUT_MS,
  hookTimeout: TEST_TIMEOUT_MS,
  expect: { requireAssertions: true },
};

export default defineConfig(({ mode }) => {
  const together = {
    ...COMMON,
    name: 'together',
    // `--mode record` runs the files that write fixtures, in place of the tests.
    include: [mode === 'record' ? 'test/**/*.record.ts' : 'test/**/*.test.ts'],
    exclude: ['test/fixtures/**', ...IN_OWN_PROCESS],
    isolate: false,
    setupFiles: ['test/support/fresh-modules.ts'],
  };
  const apart = { ...COMMON, name: 'apart', include: IN_OWN_PROCESS };
  return {
    test: {
      globalSetup: ['test/support/global-setup.ts'],
      sequence: { sequencer: SlowFirst },
      // Tests wait on other processes for some of their time.
      maxWorkers: availableParallelism() + 1,
      projects: [{ test: together }, { test: apart }],
    },
  };
});
