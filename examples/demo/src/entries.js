import { parseClock } from './time.js';

const ENTRY = /^(\d{4}-\d\d-\d\d) (\d\d:\d\d)-(\d\d:\d\d) (\S+) ?(.*)$/;

export function parseEntries(text) {
  return text.split(/\r?\n/).flatMap((line, index) => {
    if (line.trim() === '') return [];
    const [, date, from, to, project, note] = ENTRY.exec(line) ?? [];
    if (!date || to <= from) throw new Error(`Line ${index + 1} of the log is not an entry.`);
    return [{ date, project, note, minutes: parseClock(to) - parseClock(from) }];
  });
}
