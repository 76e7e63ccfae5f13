/** The fields to add to a log line. An error is treated as `{ error }`. */
export type LogFields = Readonly<Record<string, unknown>> | Error;

/** Writes log lines that name the subscriber, the key, the event's id and its correlation id. */
export interface Log {
  debug(message: string, fields?: LogFields): void;
  info(message: string, fields?: LogFields): void;
  warn(message: string, fields?: LogFields): void;
  error(message: string, fields?: LogFields): void;
  /** Returns a log that adds these fields to each of its lines. This log stays as it is. */
  with(fields: LogFields): Log;
}

/** The levels at which a handler can log. */
export type LogLevel = Exclude<keyof Log, 'with'>;

/**
 * A logger that takes a line's message first and its fields second, as the `Logger` of Powertools for AWS Lambda does.
 */
export type Logger = Readonly<Record<LogLevel, (message: string, fields: Record<string, unknown>) => void>>;

/** The option of every declaration whose handlers are given a `log`. */
export interface LoggerOption {
  /**
   * The logger that receives the lines of the handler's `log`. Default: each line is written to standard output as
   * JSON.
   */
  readonly logger?: Logger;
}

/** Adds `log` to a handler's services and reads, unless one of them has that name. */
export type WithLog<Own> = Own & Omit<{ readonly log: Log }, keyof Own>;
