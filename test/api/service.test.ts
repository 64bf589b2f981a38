import { expect, test } from 'vitest';
import { startApi } from './harness.js';

const api = await startApi();

test('the OpenAPI document has every route of the contract, with schemas', async () => {
  const { paths } = (await api.app.inject('/openapi.json')).json();
  const reads = ['events', 'plan', 'waves/{wave}/handoff', 'diff', 'report', 'invocations'];
  const acts = ['decisions', 'steer', 'pause', 'resume', 'cancel', 'rewind', 'sync', 'revise'];
  for (const name of reads) expect(paths[`/v1/features/{id}/${name}`].get.summary).toBeTruthy();
  for (const name of acts) expect(paths[`/v1/features/{id}/${name}`].post.summary).toBeTruthy();

  const start = paths['/v1/features'].post;
  expect(start.requestBody.content['application/json'].schema.required).toEqual(['repo']);
  expect(start.security).toEqual([{ token: [] }]);
  expect(start.responses.default.content['application/problem+json'].schema.required).toContain(
    'detail',
  );
  expect((await api.app.inject('/docs')).body).toContain('swagger-ui');
});

test('readiness says whether a worker polls', async () => {
  const readiness = async () => (await api.app.inject('/readyz')).json();
  expect((await api.app.inject('/healthz')).json()).toEqual({ status: 'ok' });
  expect(await readiness()).toEqual({ ready: true, store: true, temporal: true, worker: false });

  await api.start();
  const { client } = api.temporal;
  await client.withDeadline(Date.now() + 60_000, () =>
    client.workflowService.pollWorkflowTaskQueue({
      namespace: api.temporal.namespace,
      taskQueue: { name: api.settings.taskQueue },
      identity: 'worker',
    }),
  );
  expect((await readiness()).worker).toBe(true);
});
