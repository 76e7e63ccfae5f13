import { isMessageType } from '../../model/app.ts';
import { isRecord } from '../contracts/basic-checks.ts';

/** Checks an option's value, and returns its problems. */
export type Shape = (value: unknown, path: string) => string[];

/** A shape for every option of `T`, so that a new option does not compile until it is listed. */
export type Shapes<T> = { readonly [Name in keyof T]-?: Shape };

export function is(what: string, fits: (value: unknown) => boolean): Shape {
  return (value, path) =>
    fits(value) ? [] : [value === undefined ? `\`${path}\` is missing` : `\`${path}\` must be ${what}`];
}

/** For an option whose value another check looks at. */
export const anything: Shape = () => [];
export const present = is('given', (value) => value !== undefined);
export const text = is('text', (value) => typeof value === 'string');
export const flag = is('true or false', (value) => typeof value === 'boolean');
export const number = is('a number', (value) => typeof value === 'number');
export const func = is('a function', (value) => typeof value === 'function');
export const record = is('an object', isRecord);
export const schema = is('a Standard Schema', (value) => '~standard' in Object(value));
export const message = is('an event or a command', isMessageType);

export function oneOf(...values: readonly string[]): Shape {
  return is(`one of ${values.join(', ')}`, (value) => values.some((allowed) => allowed === value));
}

export function optional(shape: Shape): Shape {
  return (value, path) => (value === undefined ? [] : shape(value, path));
}

export function listOf(shape: Shape): Shape {
  return (value, path) =>
    Array.isArray(value)
      ? value.flatMap((item, index) => shape(item, `${path}[${index}]`))
      : is('a list', Array.isArray)(value, path);
}

export function recordOf(shape: Shape): Shape {
  return (value, path) =>
    isRecord(value)
      ? Object.entries(value).flatMap(([name, item]) => shape(item, `${path}.${name}`))
      : record(value, path);
}

/** An object with these options and no others. `derived` has the fields that Baton adds to it. */
export function options<T, Derived extends keyof T = never>(
  shapes: Shapes<Omit<T, Derived>>,
  ...derived: readonly (Derived & string)[]
): Shape {
  const known = Object.keys(shapes);
  const allowed = new Set([...known, ...derived]);
  return (value, path) => {
    if (!isRecord(value)) return record(value, path);
    const pathOf = (name: string): string => (path ? `${path}.${name}` : name);
    const unknown = Object.keys(value).filter((name) => !allowed.has(name) && value[name] !== undefined);
    return [
      ...unknown.map((name) => `\`${pathOf(name)}\` is unknown. The options are ${known.join(', ')}.`),
      ...Object.entries<Shape>(shapes).flatMap(([name, shape]) => shape(value[name], pathOf(name))),
    ];
  };
}
