import { InputError } from '../../domain/errors.js';

/** A person's file as text: UTF-8, without a byte-order mark, with LF line ends. */
export function decodeText(bytes: Uint8Array, name = 'The file'): string {
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(bytes).replaceAll('\r\n', '\n');
  } catch (cause) {
    throw new InputError(`${name} is not UTF-8 text. Save it as UTF-8.`, { cause });
  }
}
