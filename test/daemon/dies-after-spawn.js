// Preloaded into a daemon. While the file `doomed` exists, it is killed in the instant after it starts a target.
import { existsSync } from 'node:fs';
import { ShimLink } from '../../dist/rungs/process/shim-link.js';

const { call } = ShimLink.prototype;

ShimLink.prototype.call = function (name, input) {
  const answer = call.call(this, name, input);
  if (name === 'spawn' && existsSync('doomed')) process.kill(process.pid, 'SIGKILL');
  return answer;
};
