// SIGKILL at a random step, with no spare worker: the replacement's start is timed too.
import { randomInt } from 'node:crypto';
import { EventEmitter, once } from 'node:events';
import { join } from 'node:path';
import { withService } from './service.js';
import { agents, createProject, featureOf } from './work.js';

const ROUNDS = 3;

export default async function measure({ scratch }) {
  const repo = await createProject(join(scratch, 'project'));
  const { script: scenes, implementerCalls } = agents({ reads: 5 });
  const model = new EventEmitter();
  let fatalStep;

  async function script(request) {
    model.emit('request');
    if (request.label.role === 'implement' && request.step === fatalStep) {
      fatalStep = undefined;
      model.emit('fatal');
      await once(request.signal, 'abort');
    }
    return scenes(request);
  }

  return withService({ home: join(scratch, 'home'), script }, async (service) => {
    const seconds = [];
    let worker = await service.startWorker();
    for (let round = 0; round < ROUNDS; round += 1) {
      const id = `killed-${round}`;
      fatalStep = randomInt(implementerCalls);
      const reached = once(model, 'fatal');
      await service.request('/features', featureOf({ id, repo, waves: 1, tasksPerWave: 1 }));
      await reached;
      const killedAt = performance.now();
      await worker.kill();
      [worker] = await Promise.all([service.startWorker(), once(model, 'request')]);
      seconds.push((performance.now() - killedAt) / 1000);
      await service.until(id, 'completed');
    }
    const repeated = service.simulator.repeated().length;
    return [
      { name: 'Recovery: working again', unit: 's', samples: seconds, atMost: 30 },
      { name: 'Recovery: replies bought again', unit: '', samples: [repeated], atMost: 0 },
    ];
  });
}
