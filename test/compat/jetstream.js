// What JetStream holds, as JSON: the server's own files would tie a fixture to one version of it, and would expire.

/** Every stream's configuration and consumers, and the values of those that are buckets. */
export async function dumpJetStream(connection) {
  const manager = await connection.jetstreamManager();
  const streams = [];
  for await (const { config } of manager.streams.list()) {
    const consumers = (await manager.consumers.list(config.name).next()).map((consumer) => consumer.config);
    const { subjects = {} } = (await manager.streams.info(config.name, { subjects_filter: '$KV.>' })).state;
    const values = {};
    for (const subject of Object.keys(subjects))
      values[subject] = (await manager.streams.getMessage(config.name, { last_by_subj: subject })).json();
    streams.push({ config, consumers, values });
  }
  return streams;
}

export async function restoreJetStream(connection, streams) {
  const manager = await connection.jetstreamManager();
  for (const { config, consumers, values } of streams) {
    await manager.streams.add(config);
    for (const consumer of consumers) await manager.consumers.add(config.name, consumer);
    for (const [subject, value] of Object.entries(values))
      await connection.jetstream().publish(subject, JSON.stringify(value));
  }
}
