import type { MessageType } from './messages.ts';
import { withRemotes } from './with-remotes.ts';

/** What a file of the app exports by default, such as a processor, an aggregate or a projection. */
export interface Definition {
  readonly kind: string;
}

/** The modules of an app, by their paths in its folder, such as `orders/payment.ts`. */
export type Modules = Readonly<Record<string, Readonly<Record<string, unknown>>>>;

/** A definition, with the place where it was found. */
export interface Declared<D extends Definition = Definition> {
  /** Its id, such as `orders.payment` for `orders/payment.ts`. If the definition has `formerly`, that is its id. */
  readonly id: string;
  readonly domain: string;
  readonly file: string;
  readonly definition: D;
}

/** Everything that an app declares, as `defineApp` or `loadApp` collects it. */
export interface App {
  /** The name of the package that the app was loaded from. A deployed app is known by its stage instead. */
  readonly name?: string;
  readonly modules: Modules;
  /**
   * For each file, a digest of the code that its aggregate or projection runs. Loading or bundling the app computes
   * them.
   */
  readonly fingerprints: Readonly<Record<string, string>>;
  /** Every definition that a file exports by default. */
  readonly declared: readonly Declared[];
  /** Every event and command that a file exports or a definition lists, each with the first file that does so. */
  readonly messages: readonly { readonly type: MessageType; readonly file: string }[];
}

/**
 * Makes an app from modules that are already imported, which is useful in tests. The app is checked when it starts.
 *
 * @example
 * ```ts
 * const thanks = processor({ on: [OrderPlaced], handle: ({ key }) => console.log(`Thanks for ${key}`) });
 * const app = defineApp({ 'orders/thanks.ts': { default: thanks } });
 * ```
 */
export function defineApp(given: Modules, fingerprints: App['fingerprints'] = {}): App {
  const modules = withRemotes(given);
  const files = Object.entries(modules).sort(([a], [b]) => (a < b ? -1 : 1));
  const declared = files.flatMap(([file, exports]) =>
    isDefinition(exports.default) ? [declare(file, exports.default)] : [],
  );
  const found = new Map<MessageType, string>();
  const collect = (file: string, values: unknown[]): void => {
    for (const value of values) if (isMessageType(value) && !found.has(value)) found.set(value, file);
  };
  for (const [file, exports] of files) collect(file, Object.values(exports));
  for (const { file, definition } of declared) collect(file, Object.values(definition).flat());
  return { modules, fingerprints, declared, messages: [...found].map(([type, file]) => ({ type, file })) };
}

export function declaredOfKind<D extends Definition>(app: App, kind: D['kind']): Declared<D>[] {
  return app.declared.filter((found): found is Declared<D> => found.definition.kind === kind);
}

/** The app's events and commands, by their names. */
export function messageTypesOf({ messages }: App): ReadonlyMap<string, MessageType> {
  return new Map(messages.map(({ type }) => [type.type, type]));
}

export function findMessageType({ messages }: App, name: string): MessageType | undefined {
  return messages.find(({ type }) => type.type === name)?.type;
}

/** The id that a file's path gives. */
export function idOfFile(file: string): string {
  return file.replace(/\.([cm]?[jt]s|[jt]sx)$/, '').replaceAll('/', '.');
}

/** In a CommonJS project, all that a file exports arrives as its default. */
export function exportsOf(module: { default?: { __esModule?: boolean } }): object {
  return module.default?.__esModule ? module.default : module;
}

function declare(file: string, definition: Definition & { formerly?: string }): Declared {
  const domain = file.includes('/') ? file.slice(0, file.indexOf('/')) : '';
  return { id: definition.formerly ?? idOfFile(file), domain, file, definition };
}

export function isDefinition(value: unknown): value is Definition {
  const kind = typeof value === 'object' && value !== null && 'kind' in value && value.kind;
  return typeof kind === 'string' && kind !== 'service' && kind !== 'secret';
}

export function isMessageType(value: unknown): value is MessageType {
  return (
    typeof value === 'function' && 'kind' in value && (value.kind === 'event' || value.kind === 'command')
  );
}
