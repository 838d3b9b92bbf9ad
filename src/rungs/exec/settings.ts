import type { Target } from '../../contracts/settings.js';
import { ACTIONS, type Action } from '../../contracts/words.js';
import type { CommandSettings } from '../../sys/run-command.js';

export const EXEC_COMMANDS = ['status', 'logs', 'restart', 'shed', 'unshed', 'redeploy'] as const;
export type ExecCommand = (typeof EXEC_COMMANDS)[number];

export interface ExecSettings extends CommandSettings {
  readonly commands: Readonly<Partial<Record<ExecCommand, readonly string[]>>>;
  /** How often `status` is run unasked; null for only when an incident calls for it. */
  readonly everyMs: number | null;
}

declare module '../../contracts/settings.js' {
  interface Target {
    readonly exec: ExecSettings | null;
  }
}

export function execActions({ exec }: Target): Action[] {
  return ACTIONS.filter((action) => exec?.commands[action]);
}
