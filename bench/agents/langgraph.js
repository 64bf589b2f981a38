// LangGraph with its SQLite checkpointer. As in Breakwater, a step is stored before the next begins.
import { join } from 'node:path';
import { ChatAnthropic } from '@langchain/anthropic';
import { ToolMessage } from '@langchain/core/messages';
import {
  END,
  MessagesDeltaValue,
  MessagesValue,
  START,
  StateGraph,
  StateSchema,
} from '@langchain/langgraph';
import { SqliteSaver } from '@langchain/langgraph-checkpoint-sqlite';
import { storedBytes } from '../support/stored-bytes.js';
import { REQUEST, runTool, TASK } from './common.js';

const NODE_RUNS_MAX = 10_000;

const lastCall = ({ messages }) => messages.at(-1).tool_calls[0];

function buildGraph({ url, apiKey, repo, storesDeltas }) {
  const { model, max_tokens: maxTokens, cache_control, system, tools } = REQUEST;
  const chat = new ChatAnthropic({ model, maxTokens, apiKey, anthropicApiUrl: url });
  const withTools = chat.bindTools(tools, { cache_control });

  async function askModel({ messages }) {
    return {
      messages: [await withTools.invoke([{ role: 'system', content: system }, ...messages])],
    };
  }

  async function useTool(state) {
    const { id, name, args } = lastCall(state);
    const content = await runTool(repo, { name, input: args });
    return { messages: [new ToolMessage({ tool_call_id: id, content })] };
  }

  const messages = storesDeltas ? MessagesDeltaValue : MessagesValue;
  return new StateGraph(new StateSchema({ messages }))
    .addNode('model', askModel)
    .addNode('tool', useTool)
    .addEdge(START, 'model')
    .addConditionalEdges('model', (state) =>
      lastCall(state).name === 'submit_work' ? END : 'tool',
    )
    .addEdge('tool', 'model');
}

export default async function work(options) {
  const database = join(options.scratch, 'checkpoints.db');
  const checkpointer = SqliteSaver.fromConnString(database);
  const graph = buildGraph(options).compile({ checkpointer });
  await graph.invoke(
    { messages: [{ role: 'user', content: TASK }] },
    { configurable: { thread_id: 'agent' }, durability: 'sync', recursionLimit: NODE_RUNS_MAX },
  );
  checkpointer.db.close();
  return { storedBytes: storedBytes(database) };
}
