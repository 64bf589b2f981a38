// A Temporal workflow with one activity for each model call and one for each tool.
import { join } from 'node:path';
import Anthropic from '@anthropic-ai/sdk';
import { TestWorkflowEnvironment } from '@temporalio/testing';
import { DefaultLogger, Runtime, Worker } from '@temporalio/worker';
import { TUNING } from '../../dist/worker/temporal/dev-server.js';
import { obtainTemporalCli } from '../../dist/worker/temporal/program.js';
import { storedBytes } from '../support/stored-bytes.js';
import { REQUEST, runTool, TASK } from './common.js';

/** Hands each activity straight to the worker that scheduled it, past the task queue. */
const EAGER_ACTIVITIES = 'system.enableActivityEagerExecution=true';

async function startServer(dbFilename) {
  const settings = { temporalCli: process.env.BREAKWATER_TEMPORAL_CLI };
  const path = await obtainTemporalCli(settings, process.env, console.error);
  const extraArgs = [
    ...['--sqlite-pragma', 'journal_mode=WAL'],
    ...[...TUNING, EAGER_ACTIVITIES].flatMap((value) => ['--dynamic-config-value', value]),
  ];
  const executable = { type: 'existing-path', path };
  const log = { format: 'pretty', level: 'never' };
  const server = { executable, dbFilename, extraArgs, log, startupTimeout: '1 minute' };
  return TestWorkflowEnvironment.createLocal({ server });
}

function createActivities(client, repo) {
  let messages = [];
  return {
    async askModel(sent, added) {
      if (sent > messages.length) return null;
      messages = [...messages.slice(0, sent), ...added];
      return (await client.messages.create({ ...REQUEST, messages })).content;
    },
    useTool: (call) => runTool(repo, call),
  };
}

export default async function work({ url, apiKey, repo, scratch, workflowBundle }) {
  Runtime.install({ logger: new DefaultLogger('ERROR') });
  const database = join(scratch, 'temporal.db');
  const temporal = await startServer(database);
  try {
    const taskQueue = 'agent';
    const worker = await Worker.create({
      connection: temporal.nativeConnection,
      taskQueue,
      workflowBundle,
      activities: createActivities(new Anthropic({ baseURL: url, apiKey }), repo),
    });
    const options = { taskQueue, workflowId: 'agent', args: [TASK] };
    await worker.runUntil(temporal.client.workflow.execute('agentWorkflow', options));
  } finally {
    await temporal.teardown();
  }
  return { storedBytes: storedBytes(database) };
}
