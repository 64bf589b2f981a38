// Ten times the stored features: what it takes to list the newest and read one.
import { join } from 'node:path';
import { SettingsFile } from '../../dist/domain/settings.js';
import { sha256 } from '../../dist/store/blobs.js';
import { openStore } from '../../dist/store/store.js';
import { elapsedMs } from '../support/processes.js';
import { withService } from './service.js';

const FEW = 1000;
const MANY = 10_000;
const READS = 50;

async function fill(home, count) {
  const store = await openStore({ ...SettingsFile.parse({}), home });
  for (let number = 0; number < count; number += 1) {
    const id = `stored-${number}`;
    const request = { id, title: id, repo: '/projects/shop', request: sha256(id) };
    const options = { finish: 'branch', pushArtifacts: false, startedAt: new Date().toISOString() };
    await store.features.create({ ...request, ...options }, id);
    const event = { type: 'closed', status: 'completed' };
    await store.events.append(id, [{ key: 'closed', event }]);
  }
  await store.close();
}

async function read(scratch, count) {
  const home = join(scratch, String(count));
  await fill(home, count);
  return withService({ home }, async ({ request, api }) => {
    const ms = [];
    for (let number = 0; number < READS; number += 1) {
      const paths = ['/features', `/features/stored-${number}`];
      ms.push(await elapsedMs(() => Promise.all(paths.map((path) => request(path)))));
    }
    return { ms, megabytes: [api.peakMegabytes()] };
  });
}

export default async function measure({ scratch }) {
  const few = await read(scratch, FEW);
  const many = await read(scratch, MANY);
  const grown = (field) => ({
    samples: many[field],
    beside: { name: 'a tenth', samples: few[field] },
  });
  return [
    { name: '10,000 stored features: list and read', unit: 'ms', ...grown('ms'), atMost: 12 },
    {
      name: "10,000 stored features: the API's peak",
      unit: 'MB',
      ...grown('megabytes'),
      atMost: 2,
    },
  ];
}
