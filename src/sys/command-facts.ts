/** What a command is told, as JSON on its stdin and in its environment. None of it is ever part of the command. */
export interface Facts<Action extends string = string> {
  readonly v: 1;
  readonly target: string;
  /** One of the exec rung's commands, or a skill. */
  readonly action: Action;
  readonly attempt: string | null;
  readonly incident: string | null;
  readonly class: string | null;
  /** RFC 3339. */
  readonly until: string | null;
}

export function factsOf<Action extends string>(
  target: string,
  action: Action,
  known: Partial<Facts> = {},
): Facts<Action> {
  return { v: 1, attempt: null, incident: null, class: null, until: null, ...known, target, action };
}

/** What is not known is empty and not unset, so that nothing is inherited from whatever started the daemon. */
export function environmentOf(facts: Facts): Record<string, string> {
  return {
    REMEDYD_TARGET: facts.target,
    REMEDYD_ACTION: facts.action,
    REMEDYD_ATTEMPT: facts.attempt ?? '',
    REMEDYD_INCIDENT: facts.incident ?? '',
    REMEDYD_CLASS: facts.class ?? '',
    REMEDYD_UNTIL: facts.until ?? '',
  };
}
