import { BatonError } from '../model/errors.ts';
import { type Authorise, authoriser, type SigV4Options } from './auth.ts';
import { type Client, clientOn } from './client.ts';
import { openTransport, type Transport, type TransportOptions } from './transport.ts';

export function signForAws(base: URL, options: SigV4Options): Authorise {
  const region = options.region ?? process.env.AWS_REGION;
  if (!region) throw new BatonError('no-region', `sigv4.region: is needed to sign for ${base.host}`);
  // The signer is loaded on first use, so that callers with a token never load it.
  let signer: Promise<Authorise> | undefined;
  return async (request) => {
    signer ??= import('./sigv4.ts').then(({ sigV4 }) => sigV4({ ...options, region }));
    return (await signer)(request);
  };
}

/** Makes an untyped client for an app's HTTP API, with the same authentication and retries as `connect`. */
export function transport(options: TransportOptions): Transport {
  return openTransport(options, (base) => authoriser(base, options, signForAws));
}

/**
 * Makes a typed client for an app's HTTP API.
 *
 * @example
 * ```ts
 * const shop = connect({ url: 'http://127.0.0.1:4700' });
 * const { orderId } = await shop.request(PlaceOrder, { orderId: 'A1', cents: 500 });
 * ```
 */
export function connect(options: TransportOptions): Client {
  return clientOn(transport(options));
}
