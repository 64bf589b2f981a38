// A feature's wall time beside its model's, and the time that a wave boundary takes.
import { EventEmitter, once } from 'node:events';
import { join } from 'node:path';
import { durationSeconds, withService } from './service.js';
import { agents, createProject, featureOf } from './work.js';

const CALL_SECONDS = 2;
const SHAPE = { waves: 3, tasksPerWave: 4 };
const ROUNDS = 3;
const BOUNDARIES = 7;

async function wallTime(home, repo) {
  const { script, implementerCalls, reviewerCalls } = agents({ reads: 5 });
  // Each wave waits for an implementer, its reviewer, and the reviewer of the merged tree.
  const criticalSeconds = SHAPE.waves * (implementerCalls + 2 * reviewerCalls) * CALL_SECONDS;
  const samples = [];
  await withService({ home, script, delayMs: CALL_SECONDS * 1000 }, async (service) => {
    await service.startWorker();
    for (let round = 0; round < ROUNDS; round += 1) {
      const id = `wall-${round}`;
      await service.request('/features', featureOf({ id, repo, ...SHAPE }));
      samples.push(durationSeconds(await service.until(id, 'completed')));
    }
  });
  const beside = { name: 'critical path', samples: [criticalSeconds] };
  return { name: 'Wall time of 12 tasks in 3 waves', unit: 's', samples, beside, atMost: 1.1 };
}

async function boundaries(home, repo) {
  const model = new EventEmitter();
  const scenes = agents({ reads: 0 }).script;
  function script(request) {
    model.emit('request', performance.now());
    return scenes(request);
  }

  const samples = [];
  await withService({ home, script }, async (service) => {
    await service.startWorker();
    const id = 'boundaries';
    const shape = { waves: BOUNDARIES + 1, tasksPerWave: 3, approve: 'every-wave' };
    await service.request('/features', featureOf({ id, repo, ...shape }));
    for (let gate = 0; gate <= BOUNDARIES; gate += 1) {
      const { gates } = await service.until(id, 'waiting');
      const asked = once(model, 'request');
      const approvedAt = performance.now();
      await service.request(`/features/${id}/decisions`, { gate: gates[0].id, action: 'approve' });
      const [askedAt] = await asked;
      if (gates[0].kind === 'wave') samples.push(askedAt - approvedAt);
    }
    await service.until(id, 'completed');
  });
  return { name: 'Wave boundary', unit: 'ms', samples, atMost: 1000 };
}

export default async function measure({ scratch }) {
  const repo = await createProject(join(scratch, 'project'));
  return [
    await wallTime(join(scratch, 'wall'), repo),
    await boundaries(join(scratch, 'boundaries'), repo),
  ];
}
