import {
  isAlias,
  isMap,
  isNode,
  isScalar,
  isSeq,
  Lexer,
  LineCounter,
  parseDocument,
  visit,
  type YAMLError,
  type YAMLMap,
  type Document as YamlDocument,
} from 'yaml';
import { messageOf } from '../../domain/errors.js';
import { YAML_MAX_ALIASES, YAML_MAX_DEPTH } from '../../domain/limits.js';
import { mistakeAt, type Path, type Source, tooDeep } from './source.js';

type PlaceOfNode = (node: unknown) => string;

const QUOTE_IT = 'Put quotes around text that starts with a symbol or holds ": ".';

const ADVICE: Partial<Record<YAMLError['code'], string>> = {
  MULTIPLE_DOCS: 'A second YAML document starts here. Keep one document a file.',
  TAB_AS_INDENT: 'A tab indents this line. YAML needs spaces.',
  TAG_RESOLVE_FAILED: `YAML reads "!" as a tag. ${QUOTE_IT}`,
  BLOCK_AS_IMPLICIT_KEY: `A key cannot start here. Check the indentation. ${QUOTE_IT}`,
};

/** Reads YAML, and so JSON. An error never quotes the line, which may hold a secret. */
export function yamlSource(text: string, name: string): Source {
  assertFewBrackets(text, name);
  const lineCounter = new LineCounter();
  // The library's own search for duplicate keys is quadratic, and does not name the key.
  const options = { lineCounter, merge: true, prettyErrors: false, uniqueKeys: false };
  const document = parseDocument(text, options);
  const placeAt = (offset = 0) => `${name}:${Math.max(1, lineCounter.linePos(offset).line)}`;
  const placeOfNode: PlaceOfNode = (node) => placeAt(isNode(node) ? node.range?.[0] : 0);

  const [fault] = [...document.errors, ...document.warnings];
  if (fault?.code === 'RESOURCE_EXHAUSTION') throw tooDeep(placeAt(fault.pos[0]));
  if (fault) throw mistakeAt(placeAt(fault.pos[0]), ADVICE[fault.code] ?? `${fault.message}.`);
  assertPlain(document, placeOfNode);

  return {
    value: toValue(document, name),
    placeOf: (path) => placeOfNode(follow(document, path).start),
    spellingOf(path) {
      const { node } = follow(document, path);
      return isScalar(node) ? node.source : undefined;
    },
  };
}

/** The parser takes seconds to give up on a megabyte of open brackets. */
function assertFewBrackets(text: string, name: string): void {
  let depth = 0;
  let line = 1;
  for (const token of new Lexer().lex(text)) {
    if (token === '[' || token === '{') depth += 1;
    if (token === ']' || token === '}') depth -= 1;
    if (depth > YAML_MAX_DEPTH) throw tooDeep(`${name}:${line}`);
    if (token.includes('\n')) line += token.split('\n').length - 1;
  }
}

function assertPlain(document: YamlDocument, placeOf: PlaceOfNode): void {
  let aliases = 0;
  visit(document, {
    Collection(_key, node, ancestors) {
      // A mapping puts two nodes above its values: itself and the pair.
      if (ancestors.length > 2 * YAML_MAX_DEPTH) throw tooDeep(placeOf(node));
      if (isMap(node)) assertDistinctKeys(node, placeOf);
    },
    Alias(_key, alias) {
      aliases += 1;
      if (aliases > YAML_MAX_ALIASES) {
        throw mistakeAt(placeOf(alias), `More than ${YAML_MAX_ALIASES} aliases, the limit.`);
      }
      if (!alias.resolve(document)) {
        throw mistakeAt(placeOf(alias), `YAML reads "*" as an alias, of no anchor. ${QUOTE_IT}`);
      }
    },
  });
}

function assertDistinctKeys(map: YAMLMap, placeOf: PlaceOfNode): void {
  const seen = new Map<string | undefined, unknown>();
  for (const { key } of map.items) {
    if (!isScalar(key)) throw mistakeAt(placeOf(map), `Expected a plain key. ${QUOTE_IT}`);
    if (seen.has(key.source)) {
      const first = placeOf(seen.get(key.source));
      throw mistakeAt(placeOf(key), `Duplicate key "${key.source}", first given at ${first}.`);
    }
    seen.set(key.source, key);
  }
}

function toValue(document: YamlDocument, name: string): unknown {
  try {
    // The library counts the anchor as one use.
    return document.toJS({ maxAliasCount: YAML_MAX_ALIASES + 1 });
  } catch (error) {
    throw mistakeAt(name, `Its aliases cannot be expanded: ${messageOf(error)}.`);
  }
}

/** The node at a path, if there is one, and where the last entry found on the way starts. */
function follow(document: YamlDocument, path: Path): { node: unknown; start: unknown } {
  let node: unknown = document.contents;
  let start = node;
  for (const step of path) {
    const entry = entryOf(node, step);
    if (!entry) return { node: undefined, start };
    start = entry.key;
    node = isAlias(entry.value) ? entry.value.resolve(document) : entry.value;
  }
  return { node, start };
}

function entryOf(node: unknown, step: PropertyKey): { key: unknown; value: unknown } | undefined {
  // One item may stand for a list of one.
  if (step === 0 && !isSeq(node)) return { key: node, value: node };
  if (isMap(node)) return node.items.find(({ key }) => isScalar(key) && key.source === step);
  const item = isSeq(node) ? node.items[Number(step)] : undefined;
  return item === undefined ? undefined : { key: item, value: item };
}
