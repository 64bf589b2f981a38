import type { z } from 'zod';
import type { Document } from '../../domain/gates.js';
import { conform } from './conform.js';
import { assertShallow, mistakeAt, type Source, valueSource } from './source.js';
import { yamlSource } from './yaml-source.js';

type DocumentOptions = { name: string; maxBytes: number };

/** Reads YAML or JSON text, or a parsed value. Whatever is wrong with it is an InputError. */
export function readDocument<T>(
  document: Document,
  schema: z.ZodType<T>,
  options: DocumentOptions,
): T {
  return conform(openDocument(document, options), schema);
}

export function openDocument(document: Document, options: DocumentOptions): Source {
  if (typeof document !== 'string') return openValue(document, options);
  assertSmall(document, options);
  const source = yamlSource(document.replace(/^\uFEFF/, '').replace(/\r\n?/g, '\n'), options.name);
  assertShallow(source);
  return source;
}

function openValue(value: unknown, options: DocumentOptions): Source {
  const source = valueSource(value, options.name);
  assertShallow(source);
  assertSmall(JSON.stringify(value), options);
  return source;
}

function assertSmall(text: string, { name, maxBytes }: DocumentOptions): void {
  const bytes = Buffer.byteLength(text);
  if (bytes > maxBytes)
    throw mistakeAt(name, `Too large: ${bytes} bytes; the limit is ${maxBytes}.`);
}
