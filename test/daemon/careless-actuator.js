// An actuator that puts its secret, and the admin token, into every error. The target's name picks the fault.
import { readFileSync } from 'node:fs';

export default ({ options: { apiKey, refuse }, log }) => {
  if (refuse) throw new Error(`${apiKey} was refused`);
  const failure = () => {
    const secrets = `${apiKey} ${readFileSync('.remedyd/token', 'utf8')} ${process.env.TLS_KEY}`;
    return Object.assign(new Error(`no luck with ${secrets}`, { cause: new Error(secrets) }), { request: { secrets } });
  };
  const faults = {
    logs: () => log.error({ err: failure(), sent: { headers: [apiKey] } }, 'the call failed'),
    rejects: () => void Promise.reject(failure()),
    throws: () =>
      setImmediate(() => {
        throw failure();
      }),
  };
  return {
    capabilities: () => ['restart'],
    observe: async () => ({ state: 'unknown' }),
    act: async ({ target }) => void faults[target.name](),
    undo: async () => undefined,
  };
};
