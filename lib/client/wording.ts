// How the command line and the console write counts and logs.

/** Formats a count with its noun, such as `1 event` or `2,000 events`. */
export function counted(count: number, noun: string): string {
  return `${count.toLocaleString('en')} ${noun}${count === 1 ? '' : 's'}`;
}

/** Names a message's log. A command that a processor or a workflow handles has a key, but no stream. */
export function logName({ stream, key }: { readonly stream?: string; readonly key: string }): string {
  return stream ? `${stream}/${key}` : key;
}
