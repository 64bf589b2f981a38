import { expect, test } from 'vitest';
import { connectTestTemporal } from '../support/temporal.js';

test('TEMPORAL_ADDRESS is used, with the search attributes registered', async () => {
  const temporal = await connectTestTemporal();
  expect(temporal.hasSearchAttributes).toBe(true);
  await temporal.workerConnection();
});
