import { randomUUID } from 'node:crypto';
import { defaultPayloadConverter } from '@temporalio/common';
import { pino } from 'pino';
import { afterAll } from 'vitest';
import { buildApp } from '../../src/api/app.js';
import { SettingsFile } from '../../src/domain/settings.js';
import { openStore } from '../../src/store/store.js';
import { createRepository, temporaryDirectory } from '../support/files.js';
import { connectTestTemporal, uniqueName } from '../support/temporal.js';

export const TOKEN = 'operator-token-for-the-tests-of-the-api';
export const SHA = 'a'.repeat(40);

const closers = [];

afterAll(async () => {
  for (const close of closers) await close();
});

/**
 * The API over a real store and a real Temporal server. No worker polls its task queue, so the
 * tests record the events that a workflow would, and read what it would receive from its history.
 */
export async function startApi(overrides = {}, shared = {}) {
  const home = temporaryDirectory();
  const chosen = { token: TOKEN, taskQueue: uniqueName('queue'), ...overrides };
  const settings = { ...SettingsFile.parse(chosen), home };
  const store = shared.store ?? (await openStore({ home }));
  const temporal = shared.temporal ?? (await connectTestTemporal());
  const app = await buildApp({ settings, store, temporal, logger: pino({ level: 'error' }) });
  const repo = shared.repo ?? createRepository({ 'README.md': '# Shop\n' });
  closers.unshift(async () => {
    await app.close();
    if (!shared.store) await store.close();
  });

  const send = (method, path, payload, { token = TOKEN, ...headers } = {}) =>
    app.inject({
      method,
      url: `/v1/features${path}`,
      payload,
      headers: { authorization: `Bearer ${token}`, ...headers },
    });
  const post = (path, payload, headers) => send('POST', path, payload, headers);
  const workflow = (id) => temporal.client.workflow.getHandle(id);
  const history = async (id) => (await workflow(id).fetchHistory()).events;

  return {
    ...{ app, settings, store, temporal, repo, post, workflow, history },
    get: (path, headers) => send('GET', path, undefined, headers),

    async start(body = {}) {
      const id = uniqueName('feature');
      const reply = await post('', { id, repo, request: 'Add search', ...body });
      if (reply.statusCode !== 202) throw new Error(reply.body);
      return id;
    },

    record: (id, ...events) =>
      store.events.append(
        id,
        events.map((event) => ({ key: randomUUID(), event })),
      ),

    async inputOf(id) {
      const [started] = await history(id);
      return decode(started.workflowExecutionStartedEventAttributes.input);
    },

    async signalsOf(id) {
      return (await history(id))
        .flatMap((event) => event.workflowExecutionSignaledEventAttributes ?? [])
        .map(({ signalName, input }) => [signalName, decode(input)]);
    },
  };
}

function decode(input) {
  return defaultPayloadConverter.fromPayload(input.payloads[0]);
}

export function task(id, more = {}) {
  return { id, title: `Do ${id}`, objective: `Build ${id}.`, ...more };
}
