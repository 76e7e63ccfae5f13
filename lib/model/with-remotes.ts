import type { AnyEvent } from './messages.ts';
import { type Remote, remoteName } from './share.ts';

type Modules = Readonly<Record<string, Readonly<Record<string, unknown>>>>;

/**
 * Replaces each event that a `remote` lists, wherever the modules hold it, with a copy that is named after its app. The
 * engine then treats it as an ordinary shared event of the remote's domain. The originals are not changed, because the
 * owner may run in the same process. Calling this on its own result changes nothing.
 */
export function withRemotes(modules: Modules): Modules {
  const replacements = new Map<unknown, unknown>();
  for (const [file, { default: exported }] of Object.entries(modules)) {
    const { kind, app, events, sameSubjects } = Object(exported) as Partial<Remote>;
    if (kind !== 'remote' || typeof app !== 'string' || !Array.isArray(events)) continue;
    for (const event of events as readonly AnyEvent[]) {
      if (typeof event !== 'function' || Object(event).kind !== 'event' || Object(event).remote) continue;
      if (!replacements.has(event)) replacements.set(event, remoteCopy(event, file, { app, sameSubjects }));
    }
  }
  if (replacements.size === 0) return modules;
  const files = Object.entries(modules).map(([file, exports]) => [
    file,
    replaced({ ...exports }, replacements),
  ]);
  return Object.fromEntries(files);
}

function remoteCopy(
  event: AnyEvent,
  file: string,
  { app, sameSubjects }: Pick<Remote, 'app' | 'sameSubjects'>,
): AnyEvent {
  const { type, stream } = event;
  const make = (...input: unknown[]): unknown => Reflect.apply(Object(event), undefined, input);
  return Object.assign(make, event, {
    type: remoteName(app, type),
    stream: remoteName(app, stream),
    domain: file.split('/')[0],
    shared: true,
    open: false,
    remote: { app, type, stream, declared: event, sameSubjects },
  });
}

/** Copies only the lists and plain objects that lead to a replacement, each once, so that equal references stay equal. */
function replaced(value: unknown, replacements: Map<unknown, unknown>): unknown {
  if (replacements.has(value)) return replacements.get(value);
  const isPlain = typeof value === 'object' && value && Object.getPrototypeOf(value) === Object.prototype;
  if (!isPlain && !Array.isArray(value)) return value;
  replacements.set(value, value);
  // Descriptors are read, because a getter could run the app's code.
  const fields = Object.getOwnPropertyDescriptors(value);
  let hasChanged = false;
  for (const field of Object.values<PropertyDescriptor>(fields)) {
    const next = replaced(field.value, replacements);
    if (Object.is(next, field.value)) continue;
    field.value = next;
    hasChanged = true;
  }
  if (hasChanged) replacements.set(value, Object.defineProperties(isPlain ? {} : [], fields));
  return replacements.get(value);
}

/** The files that declare the remotes whose events `files` use. A function that loads `files` must load those too. */
export function remoteFilesFor(modules: Modules, files: readonly string[]): string[] {
  return Object.entries(modules).flatMap(([file, { default: exported }]) => {
    const { kind, events = [] } = Object(exported) as Partial<Remote>;
    if (kind !== 'remote') return [];
    const marks = new Map<unknown, unknown>(events.map((event) => [event, null]));
    return files.some((own) => replaced(modules[own], marks) !== modules[own]) ? file : [];
  });
}
