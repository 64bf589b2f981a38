import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { gunzipSync, gzipSync } from 'node:zlib';
import { historyFromJSON, historyToJSON } from '@temporalio/common/proto-utils';

const DIRECTORY = new URL('../fixtures/histories/', import.meta.url);
const PACKAGE = new URL('../../package.json', import.meta.url);

/** Every release's recorded histories, as `{workflowId, history}`. */
export function readHistories() {
  return readdirSync(DIRECTORY)
    .flatMap((name) => JSON.parse(gunzipSync(readFileSync(new URL(name, DIRECTORY)))))
    .map(({ workflowId, history }) => ({ workflowId, history: historyFromJSON(history) }));
}

/** Replaces this release's file. `substitutes` maps what belongs to this machine to neutral text. */
export function writeHistories(recorded, substitutes) {
  const { version } = JSON.parse(readFileSync(PACKAGE, 'utf8'));
  const neutral = (text) =>
    Object.entries(substitutes).reduce((soFar, [from, to]) => soFar.replaceAll(from, to), text);
  const histories = recorded.map(({ workflowId, history }) => {
    rewriteTexts(history, neutral);
    return { workflowId, history: JSON.parse(historyToJSON(history)) };
  });
  const content = gzipSync(JSON.stringify(histories), { level: 9 });
  writeFileSync(new URL(`${version}.json.gz`, DIRECTORY), content);
}

/** Every string in a history, and the text of every payload. */
export function textsOf(history) {
  const texts = [];
  rewriteTexts(history, (text) => {
    texts.push(text);
    return text;
  });
  return texts;
}

function rewriteTexts(object, rewrite) {
  for (const [key, value] of Object.entries(object)) {
    if (typeof value === 'string') object[key] = key === 'stackTrace' ? '' : rewrite(value);
    else if (value instanceof Uint8Array)
      object[key] = Buffer.from(rewrite(`${Buffer.from(value)}`));
    else if (typeof value === 'object' && value !== null) rewriteTexts(value, rewrite);
  }
}
