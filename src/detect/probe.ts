import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { connect } from 'node:net';
import { withinAwake } from '../clock/awake-timeout.js';
import type { Address, Probe, ProbeCheck } from '../contracts/settings.js';
import { httpRequest } from '../net/http.js';
import { signalGroup } from '../os/signals.js';
import { formatDuration } from '../text/duration.js';
import { codeOf, messageOf } from '../text/errors.js';

export interface ProbeResult {
  readonly ok: boolean;
  /** Why it failed. It is outside text. */
  readonly detail: string;
  /**
   * `refused`: nothing listens. `dropped`: the connection ended with no answer. `error`: it answered with an error.
   * `timeout`: no answer in time. `unknown`: no verdict, because we could not ask or were turned away.
   */
  readonly failure: 'refused' | 'dropped' | 'error' | 'timeout' | 'unknown' | null;
  /** For `unknown`: a sentence that names the setting that mends it. */
  readonly cure: string | null;
  readonly tookMs: number;
}

export function runProbe(probe: Probe, closing: AbortSignal): Promise<ProbeResult> {
  const attempt = async (signal: AbortSignal): Promise<ProbeResult> => {
    const began = performance.now();
    try {
      await check(probe.check, signal);
      return { ok: true, detail: '', failure: null, cure: null, tookMs: performance.now() - began };
    } catch (error) {
      const failure = signal.aborted ? 'timeout' : failureOf(error);
      const detail = signal.aborted ? `no answer in ${formatDuration(probe.timeoutMs)}` : messageOf(error);
      return { ok: false, detail, failure, cure: null, tookMs: performance.now() - began };
    }
  };
  return withinAwake(probe.timeoutMs, attempt, closing);
}

function failureOf(error: unknown): ProbeResult['failure'] {
  const code = codeOf(error);
  return code === 'ECONNREFUSED' ? 'refused' : code === 'ECONNRESET' || code === 'EPIPE' ? 'dropped' : 'error';
}

function check(what: ProbeCheck, signal: AbortSignal): Promise<void> {
  switch (what.kind) {
    case 'http':
      return checkHttp(what.url, signal);
    case 'tcp':
      return checkTcp(what.address, signal);
    case 'exec':
      return checkCommand(what, signal);
  }
}

async function checkHttp(url: string, signal: AbortSignal): Promise<void> {
  const response = await httpRequest(url, { method: 'GET', signal });
  response.destroy();
  const status = response.statusCode ?? 0;
  if (status < 200 || status >= 400) throw new Error(`HTTP ${status}`);
}

async function checkTcp(address: Address, signal: AbortSignal): Promise<void> {
  const socket = connect(address).on('error', () => undefined);
  try {
    await once(socket, 'connect', { signal });
  } finally {
    socket.destroy();
  }
}

async function checkCommand(what: Extract<ProbeCheck, { kind: 'exec' }>, signal: AbortSignal): Promise<void> {
  const [file = '', ...args] = what.argv;
  const child = spawn(file, args, {
    cwd: what.cwd,
    env: { ...process.env, ...what.env },
    stdio: 'ignore',
    detached: true,
  });
  try {
    await once(child, 'exit', { signal });
    if (child.exitCode !== 0) throw new Error(`the command ended with ${child.exitCode ?? child.signalCode}`);
  } finally {
    // A probe that hangs, or leaves something behind, would otherwise pile up once every interval.
    signalGroup(child.pid, 'SIGKILL');
  }
}
