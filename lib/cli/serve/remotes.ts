import { InvalidArgumentError } from 'commander';
import type { Plan } from '../../core/runtime/plan.ts';
import type { App } from '../../model/app.ts';
import { BatonError, unknownName } from '../../model/errors.ts';
import type { ServeOptions } from './protocol.ts';

/** Parses one `--remote`, and adds it to the earlier ones. */
export function addRemote(text: string, earlier: ServeOptions['remote']): ServeOptions['remote'] {
  const [, app, url = ''] = /^([^=]+)=(https?:.+)$/.exec(text) ?? [];
  if (app && URL.canParse(url)) return { ...earlier, [app]: url };
  throw new InvalidArgumentError('It must be a name and a URL, such as shop=http://127.0.0.1:4700.');
}

/** The name under which the app asks its owners. It throws if a `--remote` names an app that is not read. */
export function readerName(
  app: App,
  { remotes = [] }: Plan,
  { name = app.name, remote = {} }: ServeOptions,
): string {
  const read = remotes.map(({ app }) => app);
  const unknown = Object.keys(remote).find((owner) => !read.includes(owner));
  if (unknown !== undefined) throw unknownName('invalid-name', 'remote', unknown, read);
  if (name && /^[a-z][a-z0-9-]*$/.test(name)) return name;
  const message = `--name: give the name that the other apps list in \`with\`, in lower-case letters, digits and hyphens`;
  throw new BatonError('invalid-name', name ? `${message}. It is now "${name}".` : message);
}
