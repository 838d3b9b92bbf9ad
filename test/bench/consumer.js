// The least that a JetStream consumer can do: parse, acknowledge, and with `act` send the controller a request.
import { connect } from 'nats';

const [url, act] = process.argv.slice(2);
const nats = await connect({ servers: url });
const consumer = await nats.jetstream().consumers.get('BARE', 'bare');
await consumer.consume({
  max_messages: 1000,
  callback(message) {
    const { target } = message.json();
    if (act) void nats.request('remedyd.act.orchestrator', JSON.stringify({ target, action: 'restart' }));
    message.ack();
  },
});
await nats.flush();
console.log('ready');
