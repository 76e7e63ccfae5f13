import type { OutboxMessage } from '../../core/log/index.ts';
import { commandType } from '../../model/declare-message.ts';
import type { Processor } from '../../model/processor.ts';
import type { Schema } from '../../model/schema.ts';

// Sources and schedules post commands to their own inbox, and handle them as a processor does. That gives them
// retries, repair and incidents.

const unchecked: Schema = { '~standard': { version: 1, vendor: 'baton', validate: (value) => ({ value }) } };

type Options = Omit<Processor, 'kind' | 'on' | 'ordered'>;
type CommandFields = Pick<OutboxMessage, 'type' | 'data' | 'id' | 'source' | 'to'>;

/** A processor of one type of command, whose data is not checked. Only the plan needs the `domain`. */
export function inboxProcessor(type: string, options: Options, domain = ''): Processor {
  const on = [commandType(domain, type, { data: unchecked })];
  return { ...options, kind: 'processor', on, ordered: true };
}

export function inboxCommand(fields: CommandFields, key: string): OutboxMessage {
  return { kind: 'command', version: 1, hops: 0, ...fields, target: { stream: '', key } };
}
