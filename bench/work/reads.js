import { sourcePath } from '../support/repositories.js';

/** Calls that each read another file of `sourceFiles`. */
export function reads(count) {
  return Array.from({ length: count }, (_, number) => ({
    name: 'read_file',
    input: { path: sourcePath(number) },
  }));
}
