import type { LookupFunction } from 'node:net';
import ipaddr from 'ipaddr.js';
import type { Settings } from '../../../core/runtime/index.ts';
import { BatonError } from '../../../model/errors.ts';

export type GuardSettings = Pick<Settings, 'allowLoopback'>;

const GLOBAL_IPV6 = ipaddr.parseCIDR('2000::/3');

/** Allows public addresses over https. If the target permits it, it also allows loopback over either protocol. */
export function mayCall(address: string, protocol: string, { allowLoopback }: GuardSettings): boolean {
  const ip = ipaddr.process(address);
  if (ip.range() === 'loopback') return allowLoopback;
  return protocol === 'https:' && ip.range() === 'unicast' && (ip.kind() === 'ipv4' || ip.match(GLOBAL_IPV6));
}

function refusal(reason: string): BatonError {
  return new BatonError('invalid-url', `url: ${reason}`);
}

/** Checks the URL's text. `guardedLookup` checks the addresses that a host name resolves to, at each connection. */
export function checkWebhookUrl(text: string, settings: GuardSettings): URL {
  if (!URL.canParse(text)) throw refusal('is not an address');
  const url = new URL(text);
  if (url.username || url.password) throw refusal('must not hold credentials. Check the signature instead.');
  const host = /(^|\.)localhost\.?$/.test(url.hostname) ? '127.0.0.1' : url.hostname.replace(/^\[|\]$/g, '');
  const allowed = ipaddr.isValid(host) ? mayCall(host, url.protocol, settings) : url.protocol === 'https:';
  if (allowed && /^https?:$/.test(url.protocol)) return url;
  throw refusal(`must be a public https address${settings.allowLoopback ? ', or one on this machine' : ''}`);
}

/** The socket connects to the same addresses that were checked, so DNS cannot give another answer in between. */
export function guardedLookup(
  lookup: LookupFunction,
  protocol: string,
  settings: GuardSettings,
): LookupFunction {
  return (hostname, options, callback) =>
    lookup(hostname, { ...options, all: true }, (error, found) => {
      if (error) return callback(error, []);
      const addresses = typeof found === 'string' ? [] : found;
      const [first] = addresses;
      if (!first || !addresses.every(({ address }) => mayCall(address, protocol, settings)))
        return callback(refusal(`${hostname} stands for an address that is not public`), []);
      return options.all ? callback(null, addresses) : callback(null, first.address, first.family);
    });
}
