// Only `npm run histories` runs this, to record this release's fixture anew.
import { hostname } from 'node:os';
import { expect, test } from 'vitest';
import { eventually } from '../support/feature.js';
import { giveUp, heldBack, submit, write } from '../support/project.js';
import { startService } from '../support/service.js';
import { writeHistories } from './histories.js';
import { filesOf, shellFeature, shellTask } from './project.js';
import { SOUND, startTwoWaves } from './two-waves.js';

/** Takes the branches of the workflows that a feature which goes well never does. */
async function runTroubledFeature(service) {
  const [paused, cancelled] = [heldBack(write(filesOf('T1'))), heldBack(submit('T3'))];
  const scenes = {
    'T1/implement': [{ fault: 'spend-cap' }, paused.turn, submit('T1')],
    'T2/implement/1': giveUp(),
    'T3/implement': [cancelled.turn],
  };
  const tasks = [shellTask('T1'), shellTask('T2', 'T1'), shellTask('T3', 'T2')];
  const options = { id: 'troubled', scenes, approve: 'every-wave', budgetUsd: 0.0001 };
  const feature = await service.start(shellFeature(tasks, options));

  await feature.decide('plan', 'approve');
  await feature.decide('budget', 'raise', { budgetUsd: 20 });
  await feature.decide('environment', 'retry');
  await paused.reached;
  await feature.post('steer', { text: 'Keep it short.' });
  await feature.post('pause');
  await feature.event('paused');
  paused.release();
  await eventually(async () => (await service.store.journal.list(feature.id))[0].steps > 0);
  await feature.post('resume');
  await feature.decide('wave', 'approve');
  await feature.decide('blocked', 'escalate');

  feature.markAnswered((await feature.gate('wave')).id);
  await feature.post('rewind', { toWave: 1 });
  await feature.decide('wave', 'approve');
  await feature.decide('wave', 'approve');
  await cancelled.reached;
  await feature.post('cancel');
  expect((await feature.closed()).status).toBe('cancelled');
  cancelled.release();
  return feature;
}

/** The feature's runs, its waves, and one of its announcements, which are all alike. */
async function historiesOf({ temporal }, feature) {
  const runs = await feature.histories();
  const children = runs
    .flatMap(({ events }) => events)
    .flatMap(
      (event) => event.startChildWorkflowExecutionInitiatedEventAttributes?.workflowId ?? [],
    );
  const waves = children.filter((id) => id.includes('/wave-'));
  const announcement = children.find((id) => !waves.includes(id));
  const fetched = [...waves, announcement].map(async (workflowId) => ({
    workflowId,
    history: await temporal.client.workflow.getHandle(workflowId).fetchHistory(),
  }));
  const own = runs.map((history) => ({ workflowId: feature.id, history }));
  return [...own, ...(await Promise.all(fetched))];
}

test('records the histories that later releases must replay', { timeout: 600_000 }, async () => {
  const service = await startService({ settings: { hooks: { 'gate-opened': 'true' } } });
  const smooth = await startTwoWaves(service, { id: 'two-waves', parallel: 2 });
  expect(await smooth.finish()).toMatchObject(SOUND);
  const troubled = await runTroubledFeature(service);

  const recorded = [smooth, troubled].map((feature) => historiesOf(service, feature));
  writeHistories((await Promise.all(recorded)).flat(), {
    [smooth.repo]: '/projects/two-waves',
    [troubled.repo]: '/projects/troubled',
    [`${process.pid}@${hostname()}`]: 'worker',
  });
});
