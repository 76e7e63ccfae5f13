/** What to add to a log line. An error stands for `{ error }`. */
export type LogFields = Readonly<Record<string, unknown>> | Error;

/** Writes log lines that name the subscriber, the key, the event's id and its correlation id. */
export interface Log {
  debug(message: string, fields?: LogFields): void;
  info(message: string, fields?: LogFields): void;
  warn(message: string, fields?: LogFields): void;
  error(message: string, fields?: LogFields): void;
  /** A log that adds these fields to each of its lines. This log stays as it is. */
  with(fields: LogFields): Log;
}

export type LogLevel = Exclude<keyof Log, 'with'>;

/** Takes a line's message first and its fields second, as the `Logger` of Powertools for AWS Lambda does. */
export type Logger = Readonly<Record<LogLevel, (message: string, fields: Record<string, unknown>) => void>>;

export interface LoggerOption {
  /** Takes the lines of the handler's `log`. Default: each is written to standard output as JSON. */
  readonly logger?: Logger;
}

/** Adds `log` to a handler's services and reads, unless one of them has that name. */
export type WithLog<Own> = Own & Omit<{ readonly log: Log }, keyof Own>;
