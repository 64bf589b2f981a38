import { Config } from '../../domain/config.js';
import type { Document } from '../../domain/gates.js';
import { CONFIG_MAX_BYTES } from '../../domain/limits.js';
import { readDocument } from './document.js';

export function readConfig(document: Document, name: string): Config {
  return readDocument(document, Config, { name, maxBytes: CONFIG_MAX_BYTES });
}
