import { availableParallelism } from 'node:os';
import { defineConfig } from 'vitest/config';

// Generous, because tests drive real servers on shared machines. No test asserts on time.
const TEST_TIMEOUT_MS = 180_000;

export default defineConfig(({ mode }) => ({
  test: {
    // `--mode record` runs the files that write fixtures, in place of the tests.
    include: [mode === 'record' ? 'test/**/*.record.ts' : 'test/**/*.test.ts'],
    exclude: ['test/fixtures/**'],
    globalSetup: ['test/support/global-setup.ts'],
    // Tests wait on other processes for much of their time.
    maxWorkers: availableParallelism() + 1,
    // Tests stay on loopback, and reading these certificates triples the time Node takes to start.
    env: { NODE_EXTRA_CA_CERTS: '' },
    testTimeout: TEST_TIMEOUT_MS,
    hookTimeout: TEST_TIMEOUT_MS,
    expect: { requireAssertions: true },
  },
}));
