import * as z from 'zod/mini';
import { parse } from '../../core/contracts/index.ts';
import { FEED_PROTOCOL, type FeedAnswer, type FeedItem, required } from '../../core/ports/index.ts';
import type { Runtime } from '../../core/runtime/index.ts';
import { declaredName, type Remote } from '../../model/share.ts';
import type { Link } from './stored.ts';

/** A new permission takes a while to work, so a shorter denial may be part of a deploy. */
const DENIAL_MS = 60_000;

const time = z.string().check(z.refine((text) => !Number.isNaN(Date.parse(text))));
const name = z.string().check(z.minLength(1));
const digest = z.string().check(z.regex(/^[0-9a-f]{32}$/));

const answer = z.object({
  protocol: z.literal(FEED_PROTOCOL),
  refused: z.array(z.string()),
  items: z.array(z.looseObject({ kind: z.string() })),
  position: z.string(),
  pending: z.number(),
  oldestPending: z.optional(time),
});

const event = z.object({
  kind: z.literal('event'),
  id: name,
  type: name,
  version: z.int().check(z.minimum(1)),
  stream: name,
  key: name,
  time,
  sequence: z.optional(z.int().check(z.minimum(1))),
  correlationId: name,
  hops: z.int(),
  data: z.unknown(),
  erasedFor: z.optional(z.array(digest)),
  erasure: z.optional(digest),
  erasedAt: z.optional(time),
});

/** Asks the owner what follows the link's position, and checks the answer. It throws if there is none that can be used. */
export async function ask(
  { remotes, clock }: Runtime,
  { app, events }: Remote,
  link: Link,
): Promise<FeedAnswer> {
  const types = [...new Set(events.map(declaredName))];
  const { position } = link;
  const given = await required(remotes, 'the other apps').pull(app, {
    protocol: FEED_PROTOCOL,
    types,
    after: position,
  });
  if (given === undefined) {
    // Until a feed has answered once, a missing one cannot be told from one that is not deployed yet.
    if (position === undefined)
      throw new Error(`${app} is not deployed yet, or shares nothing with this app`);
    const denied = `${app} denies this app its feed`;
    const hasLasted = link.error === denied && clock.now() - (link.failingSince ?? 0) >= DENIAL_MS;
    if (!hasLasted && link.refused?.length !== types.length) throw new Error(denied);
    return { protocol: FEED_PROTOCOL, refused: types, items: [], position, pending: 0 };
  }
  const { items, ...rest } = parse(answer, given, 'answer');
  return { ...rest, items: items.flatMap((item, index) => known(item, `answer.items[${index}]`)) };
}

/** A later release may send other kinds of item. */
function known(item: { readonly kind: string }, path: string): FeedItem[] {
  return item.kind === 'event' ? [parse(event, item, path)] : [];
}
