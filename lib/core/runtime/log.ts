import type { Log, LogFields, Logger, LogLevel } from '../../model/log.ts';
import type { Envelope } from '../../model/messages.ts';
import { failureOf } from '../ports/error-text.ts';
import type { LogLine, Ports } from '../ports/ports.ts';
import { printable } from '../ports/printable.ts';

type Fields = Readonly<Record<string, unknown>>;

/** What a log says of the message that is being handled. */
export function messageFields(subscriber: string, { key, id, correlationId }: Envelope): Fields {
  return { subscriber, key, eventId: id, correlationId };
}

/**
 * The `log` of one run of a handler. Keys run side by side and share the logger, so the fields go with each line and
 * are never set on the logger. A handler's own fields cannot replace those in `about`.
 */
export function handlerLog(
  ports: Pick<Ports, 'clock' | 'monitor'>,
  logger: Logger | undefined,
  about: Fields,
  added?: Fields,
): Log {
  const writer = (level: LogLevel) => (message: string, own?: LogFields) => {
    const fields = { ...added, ...fieldsOf(own), ...about };
    if (logger) return logger[level](message, fields);
    const head = {
      timestamp: new Date(ports.clock.now()).toISOString(),
      level: level.toUpperCase(),
      message,
    };
    // The head comes first in the line, and no field can replace it.
    const line = { ...head, ...fields, ...head };
    if (ports.monitor.log) ports.monitor.log(line);
    else process.stdout.write(`${printable(jsonOf(line))}\n`);
  };
  return {
    debug: writer('debug'),
    info: writer('info'),
    warn: writer('warn'),
    error: writer('error'),
    with: (more) => handlerLog(ports, logger, about, { ...added, ...fieldsOf(more) }),
  };
}

/** Handlers pass on whatever they have caught, which need not be an object. */
function fieldsOf(given: LogFields = {}): Fields {
  return given instanceof Error || typeof given !== 'object' ? { error: given } : given;
}

/** A field that JSON cannot hold, such as one that contains itself, must not fail the handler or cost the line. */
function jsonOf(line: LogLine): string {
  const fields = Object.entries(line).flatMap(([name, value]) => {
    try {
      const json: string | undefined = JSON.stringify(value, readable);
      return json === undefined ? [] : `${JSON.stringify(name)}:${json}`;
    } catch {
      return `${JSON.stringify(name)}:"[not JSON]"`;
    }
  });
  return `{${fields.join()}}`;
}

function readable(this: Fields, name: string, value: unknown): unknown {
  // `value` has been through `toJSON`, with which an HTTP client's error lists its request's headers.
  if (this[name] instanceof Error) return failureOf(this[name]);
  return typeof value === 'bigint' ? String(value) : value;
}
