import { sourcePath } from '../support/repositories.js';

/** Shares no factor with the sizes of the repositories, so no file is edited twice. */
const STRIDE = 97;

/** Calls that each change one line in another file of `sourceFiles`. */
export function edits(count, fileCount) {
  return Array.from({ length: count }, (_, step) => ({
    name: 'edit_file',
    input: {
      path: sourcePath((step * STRIDE) % fileCount),
      old: 'import type',
      new: 'export type',
    },
  }));
}

export function asCommand({ input }) {
  return { name: 'bash', input: { command: `echo '// Changed.' >> ${input.path}` } };
}
