// Ten times the tasks. Each is a wave of its own, which makes the most handoffs.
import { join } from 'node:path';
import { durationSeconds, withService } from './service.js';
import { agents, createProject, featureOf } from './work.js';

const FEW = 10;
const MANY = 100;

function runFeature(scratch, repo, waves) {
  const id = `waves-${waves}`;
  const options = { home: join(scratch, id), script: agents({ reads: 0 }).script };
  return withService(options, async (service) => {
    const worker = await service.startWorker();
    await service.request('/features', featureOf({ id, repo, waves, tasksPerWave: 1 }));
    const seconds = durationSeconds(await service.until(id, 'completed'));
    const runs = await runsOf(service.temporal.client, id);
    return { seconds, megabytes: worker.peakMegabytes(), runs };
  });
}

/** Oldest first, so that the run of wave n is at n. */
async function runsOf(client, id) {
  const runs = [];
  for (let { runId } = await client.workflow.getHandle(id).describe(); runId; ) {
    const handle = client.workflow.getHandle(id, runId);
    const [{ historySize }, { events }] = await Promise.all([
      handle.describe(),
      handle.fetchHistory(),
    ]);
    runs.unshift({ kilobytes: historySize / 1000, verifyMs: activityMs(events, 'verifyHandoff') });
    runId = events[0].workflowExecutionStartedEventAttributes.continuedExecutionRunId;
  }
  return runs;
}

/** From being scheduled to being completed, so Temporal's part is counted. */
function activityMs(events, name) {
  const scheduled = events.find(
    (event) => event.activityTaskScheduledEventAttributes?.activityType.name === name,
  );
  const completed = events.find((event) =>
    event.activityTaskCompletedEventAttributes?.scheduledEventId.equals(scheduled.eventId),
  );
  const ms = ({ eventTime }) => Number(eventTime.seconds) * 1000 + eventTime.nanos / 1e6;
  return ms(completed) - ms(scheduled);
}

export default async function measure({ scratch }) {
  const repo = await createProject(join(scratch, 'project'));
  const few = await runFeature(scratch, repo, FEW);
  const many = await runFeature(scratch, repo, MANY);
  const grown = (field) => ({
    samples: [many[field]],
    beside: { name: 'a tenth', samples: [few[field]] },
  });
  const kilobytes = (runs) => runs.map((run) => run.kilobytes);
  const first = many.runs.slice(1, FEW + 1);
  const last = many.runs.slice(-FEW);
  return [
    { name: '100 tasks: time', unit: 's', ...grown('seconds'), atMost: 12 },
    { name: '100 tasks: peak memory', unit: 'MB', ...grown('megabytes'), atMost: 2 },
    {
      name: "A run's history, waves 91 to 100",
      unit: 'kB',
      samples: kilobytes(last),
      beside: { name: 'waves 1 to 10', samples: kilobytes(first) },
      atMost: 1.1,
    },
    {
      name: 'Verifying a handoff of 91 to 100 tasks',
      unit: 'ms',
      samples: last.map((run) => run.verifyMs),
      atMost: 1000,
    },
  ];
}
