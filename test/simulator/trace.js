const json = (value) =>
  JSON.stringify(value, (_, each) => (each instanceof Map ? Object.fromEntries(each) : (each ?? undefined)));

function describeEffect({ kind, incident, ...rest }) {
  if (kind === 'announce')
    return `#${incident.id} ${incident.target} ${incident.class} is ${incident.state}: ${incident.reason}`;
  return `${kind} ${incident?.id ? `#${incident.id} ${incident.target} ` : ''}${json(rest)}`;
}

/** One step as lines of a trace. A probe that passed and changed nothing has none. */
export function describeStep({ event: { kind, ...event }, reply, effects }) {
  const lines = effects.filter(({ kind }) => kind !== 'gather' && kind !== 'archive').map(describeEffect);
  if (lines.length === 0 && (event.failure === null || event.cause === null || kind === 'woke')) return [];
  return [
    `${kind} ${json(event)}${reply.refusal ? ` refused: ${reply.refusal}` : ''}`,
    ...lines.map((line) => `    ${line}`),
  ];
}
