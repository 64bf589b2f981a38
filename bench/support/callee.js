// The other end of `callInProcess`.
import { once } from 'node:events';

const [options] = await once(process, 'message');
const { default: call } = await import(process.argv[2]);
const value = await call(options);
const peakMegabytes = (process.resourceUsage().maxRSS * 1024) / 1e6;
process.send({ value, peakMegabytes }, () => process.exit(0));
