import { ApplicationFailure, Context } from '@temporalio/activity';
import { InputError, messageOf, NeedError, OutageError } from '../domain/errors.js';
import type { Need } from '../domain/gates.js';
import type { Job, Outcome } from '../domain/steps.js';
import { clip } from '../domain/text.js';
import { createRedactor } from '../engine/secrets/redactor.js';
import { DamagedBlobError } from '../store/blobs.js';
import type { Dependencies } from './dependencies.js';
import { openScope, type StepScope } from './step-scope.js';

/** A cancellation reaches an activity only in the reply to a heartbeat. */
const HEARTBEAT_INTERVAL_MS = 250;
const FAULTS_BEFORE_ASKING = 6;

type Step = (scope: StepScope, input: never) => Promise<unknown>;

/** Gives a step what Temporal needs of it: heartbeats, cancellation, and errors sorted by cause. */
export function stepActivity(dependencies: Dependencies, step: Step) {
  return async (job: Job, input: never): Promise<Outcome<unknown>> => {
    const context = Context.current();
    const { info, cancellationSignal: signal } = context;
    // Unlike Temporal's count of tries, this leaves out crashes and outages.
    const progress = { faults: Number(info.heartbeatDetails?.faults ?? 0) };
    const heartbeats = setInterval(() => context.heartbeat(progress), HEARTBEAT_INTERVAL_MS);
    const fields = logFields(job, input);
    try {
      const key = `${info.workflowExecution?.runId}/${info.activityId}`;
      const value = await step(await openScope(dependencies, job, { signal, key }), input);
      context.log.info('Step done', fields);
      return { kind: 'done', value };
    } catch (error) {
      if (signal.aborted) return await context.cancelled;
      const reason = clip(await createRedactor(dependencies).redact(messageOf(error)));
      const need = needOf(error);
      context.log.warn(need ? 'Step needs a person' : 'Step failed', { ...fields, reason, error });
      if (need) return { kind: 'needs', need: { ...need, summary: reason } };

      const isOutage = error instanceof OutageError || !(await isStoreUp(dependencies));
      if (!isOutage) progress.faults += 1;
      context.heartbeat(progress);
      throw ApplicationFailure.create({
        message: reason,
        type: isOutage ? 'Outage' : 'Fault',
        nonRetryable: progress.faults >= FAULTS_BEFORE_ASKING,
        nextRetryDelay: error instanceof OutageError ? error.retryAfterMs : undefined,
      });
    } finally {
      clearInterval(heartbeats);
    }
  };
}

/** No retry mends bad input or a damaged document, but a person can. */
function needOf(error: unknown): Need | undefined {
  if (error instanceof NeedError) return error.need;
  if (error instanceof InputError || error instanceof DamagedBlobError) {
    return { kind: 'environment', summary: error.message };
  }
  return undefined;
}

function isStoreUp({ store }: Dependencies): Promise<boolean> {
  return store.ping().then(
    () => true,
    () => false,
  );
}

function logFields(job: Job, input: { wave?: number; task?: string; subject?: { name: string } }) {
  return { feature: job.feature.id, wave: input.wave, task: input.task ?? input.subject?.name };
}
