import { defineConfig } from 'vitest/config';

// Generous, because tests drive real servers on shared machines. No test asserts on time.
const TEST_TIMEOUT_MS = 180_000;

export default defineConfig(({ mode }) => ({
  test: {
    // `--mode record` runs the files that write fixtures, in place of the tests.
    include: [mode === 'record' ? 'test/**/*.record.ts' : 'test/**/*.test.ts'],
    exclude: ['test/fixtures/**'],
    globalSetup: ['test/support/global-setup.ts'],
    testTimeout: TEST_TIMEOUT_MS,
    hookTimeout: TEST_TIMEOUT_MS,
    expect: { requireAssertions: true },
  },
}));
