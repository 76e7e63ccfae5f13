import { setTimeout as sleep } from 'node:timers/promises';
import { path, transport } from '../../client/index.ts';
import { hasLogs } from '../../core/log/catalogue.ts';
import { streamsIn } from '../../core/runtime/registry.ts';
import { idOfFile } from '../../model/app.ts';
import type { Outgoing } from '../../model/messages.ts';
import type { TourGuide } from '../../model/tour.ts';
import type { Flow, FlowSummary } from '../../ops/flows/types.ts';
import type { Embedded } from '../../targets/embedded/embedded.ts';
import { printFlow } from '../flow-tree.ts';
import { problemOf, type Terminal } from '../terminal.ts';

/** How long the tour waits for an app that other callers keep busy. */
const SETTLE_MS = 5000;

/** Plays the `tour` that the app's `tour.ts` exports, unless the store holds events already. */
export async function playTour(embedded: Embedded, url: string, terminal: Terminal): Promise<void> {
  const [, module] = Object.entries(embedded.app.modules).find(([file]) => idOfFile(file) === 'tour') ?? [];
  if (typeof module?.tour !== 'function' || (await hasEvents(embedded))) return;
  const api = transport({ url });
  const guide: TourGuide = {
    say(text) {
      terminal.print();
      terminal.print(['bold', text]);
    },
    async send<Result>({ type, data, key }: Outgoing) {
      const request = { body: data, query: { key } };
      return (await api.call<{ result: Result }>('POST', path`/commands/${type}`, request)).result;
    },
    async show(stream, key) {
      await Promise.race([embedded.idle(), sleep(SETTLE_MS)]);
      const query = { find: `${stream}/${key}` };
      const { flows } = await api.call<{ flows: FlowSummary[] }>('GET', '/flows', { query });
      for (const { id } of flows.toReversed())
        printFlow(terminal, await api.call<Flow>('GET', path`/flows/${id}`));
    },
  };
  try {
    await module.tour(guide);
  } catch (error) {
    terminal.note(`The tour stopped: ${problemOf(error).detail}`);
  }
  guide.say(`The app keeps running on ${url}. Ctrl-C stops it.`);
}

async function hasEvents({ runtime }: Embedded): Promise<boolean> {
  const found = await Promise.all(streamsIn(runtime.wiring).map((stream) => hasLogs(runtime, stream)));
  return found.includes(true);
}
