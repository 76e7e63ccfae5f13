import type { Key, Outgoing } from './messages.ts';

/** The name of the field that holds a person's id, or a function that returns one id, several or none. */
export type SubjectOf<Data> =
  | { [Field in keyof Data]-?: Data[Field] extends Key | null | undefined ? Field : never }[keyof Data]
  | ((data: Data) => Key | readonly Key[] | null | undefined);

/** Says whose data a type of event or command holds, and what is left of it once that person is erased. */
export interface Personal<Input = unknown, Output = Input> {
  /** Who the data is about. An erasure names the same value, such as a customer's id. */
  readonly subject: SubjectOf<Output>;
  /**
   * Returns the data with the personal parts removed. It is given the data in its current version, without the schema's
   * defaults and transforms. The result must pass the schema and keep the key. `subject` says who is erased, for data
   * that is about several people.
   */
  erase(data: Input, subject: string): NoInfer<Input>;
}

/** `Personal` for a command, whose reply is stored too. */
export interface PersonalCommand<Input = unknown, Output = Input, Result = unknown>
  extends Personal<Input, Output> {
  /** Returns the reply's result with the personal parts removed. Default: the stored result becomes null. */
  eraseResult?(result: Result): NoInfer<Result>;
}

/** `Personal` for an event, which can tell the app of an erasure. */
export interface PersonalEvent<Input = unknown, Output = Input> extends Personal<Input, Output> {
  /**
   * Is given this event's data after an erasure, and returns an event to publish. If one erasure leads to several equal
   * events, only one is published. Default: none.
   */
  announce?(erased: Input): Outgoing | undefined;
}

/** `personal` as the engine sees it, whatever the type's data. */
export interface AnyPersonal {
  readonly subject: PropertyKey | ((data: never) => unknown);
  erase(data: unknown, subject: string): unknown;
  eraseResult?(result: unknown): unknown;
  announce?(erased: unknown): Outgoing | undefined;
}

/** The kind of place under which an erasure names the apps that may still have copies of the subject's events. */
export const NOT_REACHED = 'readers not reached';
