import { join } from 'node:path';
import { startBaton } from './baton.ts';
import { startCastore, startOrderPeer } from './peers.ts';
import { startWithoutPersonal } from './without-personal.ts';

const AUCTION_APP = join(import.meta.dirname, '../apps/auction');

/** How to start each contender. A peer is given the kind of gateway that Baton's templates have. */
export const contenders = {
  baton: () => startBaton(),
  direct: () => startBaton({ fanOut: 'direct' }),
  withoutPersonal: startWithoutPersonal,
  a: (gateway) => startOrderPeer(gateway, { style: 'a' }),
  lean: (gateway) => startOrderPeer(gateway, { style: 'lean' }),
  sns: (gateway) => startOrderPeer(gateway, { style: 'lean', hasTopic: true }),
  machine: (gateway) => startOrderPeer(gateway, { style: 'lean', isManaged: true }),
  batonAuction: () => startBaton({ folder: AUCTION_APP }),
  castore: startCastore,
};

export async function withContender(name: keyof typeof contenders, gateway: 'http' | 'rest', work) {
  const contender = await contenders[name](gateway);
  try {
    return await work(contender);
  } finally {
    contender.stop();
  }
}
