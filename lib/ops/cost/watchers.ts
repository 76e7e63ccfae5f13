import { SOCKET_LIFETIME_MS } from '../../core/ports/index.ts';
import { MONTH_SECONDS } from './idle.ts';
import { dollars, type Usage } from './prices.ts';

/** Dollars for a million. */
const SOCKET_PRICES = { minutes: 0.25, messages: 1 };

/** The client sends a ping after a minute of silence, and gets a pong. */
const MESSAGES_A_MINUTE = 2;

/**
 * What it takes to connect again, with one watch and one read of its view, and to renew a token once. Five invocations
 * are the socket's, and two are requests to `/me`.
 */
const RECONNECTION: Partial<Usage> = {
  invocations: 7,
  gbSeconds: 0.1,
  apiRequests: 2,
  readUnits: 10,
  writeUnits: 11,
};

/** Dollars a month for connections that are always open, and hear of no change. */
export function watcherDollars(watchers: number): { connected: number; reconnecting: number } {
  const minutes = (watchers * MONTH_SECONDS) / 60;
  return {
    connected: (minutes * (SOCKET_PRICES.minutes + MESSAGES_A_MINUTE * SOCKET_PRICES.messages)) / 1e6,
    reconnecting: (dollars(RECONNECTION) * watchers * MONTH_SECONDS * 1000) / SOCKET_LIFETIME_MS,
  };
}
