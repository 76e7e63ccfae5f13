// Decides which of the subject's values in a reply are quotes, and takes those out.

import pMap from 'p-map';
import { CALLS_AT_ONCE, type Reply } from '../../core/delivery/index.ts';
import { fieldNamesOf, type Quotes, valuesOf, wordsLeftIn } from '../../core/erasure/index.ts';
import { getOrCreate } from '../../core/ports/index.ts';
import { type Answered, decideAgain, type Redoing } from '../../features/aggregates/index.ts';
import { type App, findMessageType } from '../../model/app.ts';
import { besideChanges, ownValuesOf } from './own-values.ts';
import type { Pass } from './pass.ts';

/** Another person's reply, with those of the subject's values that its handler was given. */
export interface Searched extends Answered {
  readonly quotes: Quotes;
}

/** Whether the reply has any of the values, as a quote or by chance. */
export function mayQuote(app: App, searched: Searched): boolean {
  return erased(app, searched) !== searched.reply;
}

const redoings = new WeakMap<Pass, Redoing>();

/** What is left of each of the replies that has a quote. */
export async function withoutQuotes(pass: Pass, all: readonly Searched[]): Promise<Map<Answered, Reply>> {
  const { deployment, redact } = pass;
  const suspects = all.filter((one) => mayQuote(deployment.app, one));
  const redoing = getOrCreate(redoings, pass, () => ({ erase: redact.entry, folded: new Map() }));
  const again = await decideAgain(deployment, suspects, redoing);
  const left = new Map<Answered, Reply>();
  async function search(one: Searched): Promise<void> {
    // A reply that is shown to quote nothing needs no reading of other people's logs.
    const least = erased(deployment.app, one, [], again.get(one));
    if (least === one.reply) return;
    const named =
      'result' in least && 'result' in one.reply ? besideChanges(one.reply.result, least.result) : [];
    const reply = erased(deployment.app, one, await ownValuesOf(pass, one.command, named), again.get(one));
    if (reply !== one.reply) left.set(one, withWordsLeft(reply));
  }

  await pMap(suspects, search, { concurrency: CALLS_AT_ONCE });
  return left;
}

/** An erased value may have had a word in common with a constant. */
function withWordsLeft(reply: Reply): Reply {
  if (!reply.ownWords) return reply;
  const said = 'result' in reply ? reply.result : reply.refusal.detail;
  const text = [...valuesOf(said), ...fieldNamesOf(said)].join(' ');
  return { ...reply, ownWords: wordsLeftIn(text, reply.ownWords) };
}

/** Returns the very reply that it was given if that quotes nothing. `again` is what the command would get now. */
function erased(
  app: App,
  { quotes, command, reply }: Searched,
  own?: readonly string[],
  again?: Reply,
): Reply {
  if ('refusal' in reply) {
    const without = again && 'refusal' in again ? again.refusal : undefined;
    const refusal = quotes.fromRefusal(reply.refusal, own, without);
    return refusal === reply.refusal ? reply : { ...reply, refusal };
  }
  const type = findMessageType(app, command.type);
  const schema = type?.kind === 'command' ? type.result : undefined;
  const result = quotes.fromData(
    reply.result,
    schema,
    own,
    again && 'result' in again ? again.result : undefined,
  );
  return result === reply.result ? reply : { ...reply, result };
}
