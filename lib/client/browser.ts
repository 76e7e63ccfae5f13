// What `baton-events/client` is in a browser. It has the exports and types of `index.ts`, and no AWS code.
import { BatonError } from '../model/errors.ts';
import { authoriser } from './auth.ts';
import { type Client, clientOn } from './client.ts';
import { openTransport, type Transport, type TransportOptions } from './transport.ts';

export * from './portable.ts';

function refuseToSign(base: URL): never {
  throw new BatonError('no-signer', `A browser cannot sign requests for ${base.host}. Give a \`token\`.`);
}

export function transport(options: TransportOptions): Transport {
  return openTransport(options, (base) => authoriser(base, options, refuseToSign));
}

export function connect(options: TransportOptions): Client {
  return clientOn(transport(options));
}
