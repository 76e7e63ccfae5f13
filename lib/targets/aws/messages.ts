import type { Message } from '../../core/ports/ports.ts';

/** SQS refuses these two characters, which `JSON.stringify` leaves as they are. */
const REFUSED = /[\ufffe\uffff]/g;

/** JSON that SQS accepts. */
export function encode(value: unknown): string {
  return JSON.stringify(value).replace(REFUSED, (character) => `\\u${character.charCodeAt(0).toString(16)}`);
}

interface Escaped extends Message {
  readonly kind: 'escaped';
  readonly json: string;
}

/** An EventBridge rule serialises JSON again, which undoes the escapes. A message that needs them travels as a string. */
export function forRule(message: Message): Message | Escaped {
  const json = encode(message);
  return json === JSON.stringify(message) ? message : { kind: 'escaped', json };
}

/** Returns undefined for a body that is not a JSON object. An event from outside Baton has no `kind`. */
export function decode(body: string): Message | undefined {
  try {
    const message: Message = JSON.parse(body);
    if (message.kind === 'escaped') return decode((message as Escaped).json);
    return typeof message === 'object' ? message : undefined;
  } catch {
    return undefined;
  }
}

/** Where a rule finds its message and its message group in a bus event. */
export const RULE_PATHS = { message: '$.detail.baton.wake', group: '$.detail.baton.group' } as const;

/** The `source` of a domain's bus events. */
export function sourceOf(domain: string): string {
  return `baton.${domain}`;
}
