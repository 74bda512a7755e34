import { EventsClientExtension } from '@modelcontextprotocol/client/ext/events';
import { connectModern } from '../../support/sdk-clients.js';
import { until } from '../../support/until.js';

/** The official events client. `follow` subscribes, and collects the events and the error that ends them. */
export async function connectSubscriber(cluster, endpoint, { user, token, webhook, transport } = {}) {
  const events = new EventsClientExtension({ pollIntervalFloorMs: 20, webhook });
  const options = { token: token ?? (await cluster.token(user)), extensions: [events], transport };
  const client = await connectModern(cluster.endpoint(endpoint), options);

  async function follow(name, delivery, more) {
    const subscription = await events.subscribe({ name, delivery, ...more });
    const followed = {
      subscription,
      events: [],
      texts: () => followed.events.map(({ data }) => data.text),
      received: (text) => until(() => followed.texts().includes(text), `the event "${text}"`),
      ended: () => until(() => followed.error, 'the end of a subscription'),
    };
    const collect = async () => {
      for await (const event of subscription) followed.events.push(event);
    };
    collect().catch((error) => (followed.error = error));
    return followed;
  }
  return { events, client, follow };
}
