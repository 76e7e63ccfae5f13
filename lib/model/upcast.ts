/**
 * Any value. Spelling it out this way makes the compiler keep the literal and tuple types that an upcaster returns,
 * such as `'EUR'` for a field that is an enum.
 */
export type UpcastValue =
  | ''
  | 0
  | boolean
  | []
  | UpcastValue[]
  | { [field: string]: UpcastValue }
  | NonNullable<unknown>
  | null
  | undefined;

/** For each older version of a message, the function that turns its data into the data of the next version. */
export type Upcasters = Readonly<Record<number, (older: never) => UpcastValue>>;

/** The version after `Version`. */
export type NextVersion<Version, Count extends unknown[] = []> = Count['length'] extends Version
  ? [...Count, unknown]['length']
  : Count['length'] extends 500
    ? never
    : NextVersion<Version, [...Count, unknown]>;

/** What the upcaster of `Version` takes. After the last upcaster, that is the `Current` data. */
export type DataAtVersion<Chain, Version, Current> = Version extends keyof Chain
  ? Chain[Version] extends (older: infer Data) => unknown
    ? [Data] extends [never]
      ? unknown
      : Data
    : unknown
  : Current;

/** Requires each upcaster to return what the next one takes, and the last one to return the `Current` data. */
export type UpcastChain<Chain, Current> = {
  readonly [Version in keyof Chain]: (
    older: never,
  ) => number extends Version ? unknown : DataAtVersion<Chain, NextVersion<Version>, Current>;
};
