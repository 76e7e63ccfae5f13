import { BatonError } from './errors.ts';

/** Refuses an unknown option, because a misspelt `delaySeconds` or `where` would silently have no effect. */
export function checkedOptions<T extends object>(
  subject: string,
  known: readonly string[],
  options?: T,
): T | undefined {
  for (const name in options) {
    if (known.includes(name) || options[name] === undefined) continue;
    const message = `${subject}: \`${name}\` is unknown. The options are ${known.join(', ')}.`;
    throw new BatonError('unknown-option', message, { status: 500 });
  }
  return options;
}
