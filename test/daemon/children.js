import { BIN } from '../rigs/daemon.js';
import { pidsWithVariable, signal } from '../rigs/processes.js';

/**
 * A target that costs next to nothing to start. It appends its pid to <name>.starts, exits with code 1 if <name>.crash
 * exists, and otherwise runs `script`.
 */
export function shell(name, script = 'exec sleep 600', more = {}) {
  const command = `echo $$ >> ${name}.starts; test -e ${name}.crash && exit 1; ${script}`;
  return { process: { command, ...more } };
}

/** A probe that fails while <name>.sick exists, and adds a line to <name>.probes each time that it runs. */
export function fileProbe(name, more = {}) {
  return { exec: `echo >> ${name}.probes; test ! -e ${name}.sick`, every: '100ms', timeout: '20s', ...more };
}

/** For a test that counts the starts up to the cap: however slowly it runs, no trial adds to them. */
export const LATE_TRIALS = { caps: { retry: '1h' } };

/** Waits until such a probe has run `count` more times, so the daemon has had that many chances to act. */
export function probeRounds(site, name, count) {
  const wanted = site.read(`${name}.probes`).length + count;
  return site.until(() => site.read(`${name}.probes`).length >= wanted);
}

/** Waits until the latest instance has noted its start and counts as running, and gives its pid. */
export async function running(site, name, other = null) {
  const isLatest = (pid) => pid !== other && pid === site.starts(name).at(-1);
  return (await site.target(name, ({ state, pid }) => state === 'running' && isLatest(pid))).pid;
}

/** Waits until no incident of the target is short of a healthy verdict. */
export function calm(site, name) {
  return site.target(name, ({ state, incidents }) => {
    return state === 'running' && incidents.every((incident) => incident.state === 'watching');
  });
}

export async function kill(site, name) {
  const pid = await running(site, name);
  signal(pid, 'SIGKILL');
  return pid;
}

/** Kills the instance, waits until the next one is verified, and gives its pid. */
export async function killAndRecover(site, name) {
  const pid = await running(site, name, await kill(site, name));
  await calm(site, name);
  return pid;
}

/** Every page that the daemon has decided on so far. */
export async function allPages(site) {
  await site.until(async () => (await site.get('/status')).undeliveredPages === 0);
  return site.hook.pages();
}

export const command = (site, verb, name) => site.api('POST', `/targets/${name}/${verb}`);
export const left = async (site, name, budget) => (await site.get(`/targets/${name}`)).budgets[budget].left;
export const linesIn = (text) => text.split('\n').filter(Boolean);
export const outcomes = ({ attempts }) => attempts.map(({ action, outcome }) => `${action} ${outcome}`);

/** The live processes of whichever target declares `TAG: site.path(name)`. */
export const tagged = (site, name) => pidsWithVariable((variable) => variable === `TAG=${site.path(name)}`);

export async function restartDaemon(site, how = 'SIGKILL', options = {}) {
  await site.stop(how);
  return site.start(options);
}

/** The options of `site.start` for a daemon that first loads a script from this folder. */
export const preloading = (name) => ({
  argv: [process.execPath, '--import', new URL(name, import.meta.url).href, BIN],
});
