import type { App, Declared, Definition } from '../../model/app.ts';
import { BatonError } from '../../model/errors.ts';
import type { MessageType } from '../../model/messages.ts';
import { checkedRetry } from '../../model/retry.ts';
import type { SubscriberOptions } from '../../model/subscriber.ts';
import { isRecord } from '../contracts/basic-checks.ts';
import { assertJson } from '../contracts/storable.ts';
import { distinct } from '../ports/distinct.ts';
import { messageOf } from '../ports/error-text.ts';
import type { FunctionPlan, Plan, SubscriberPlan } from '../runtime/plan.ts';
import { isRebuildable } from '../runtime/registry.ts';
import { isDeclaration, type ShapesByKind } from './options.ts';
import type { Sender } from './parts.ts';

const TYPE = /^[A-Za-z][A-Za-z0-9._-]{0,99}$/;
const NAME = /^[a-z][a-z0-9-]{0,39}$/;
const ID = /^[a-z][a-z0-9-]*(\.[A-Za-z0-9][A-Za-z0-9_-]*)+$/;

/** Lambda's 15 minutes, less what an invocation needs around the handler. */
const MAX_TIMEOUT_SECONDS = 870;

/** The names of other apps become parts of streams, ids and the names of resources. */
export function appNameProblems(option: string, name: string): string[] {
  const rule = 'must be up to 40 lower-case letters, digits and hyphens, from a letter';
  return NAME.test(name) ? [] : [`${option}: the app's name ${JSON.stringify(name)} ${rule}`];
}

export function wiringError(problems: readonly string[]): BatonError {
  const lines = distinct(problems).map((problem) => `\n  ${problem}`);
  return new BatonError('wiring', `The app is not wired correctly:${lines.join('')}`);
}

/** Declarations that are exported under a name, or in a list or an object, and are no file's default export. */
export function exportProblems({ modules, declared }: App, shapes: ShapesByKind): string[] {
  const running = new Set<unknown>(declared.map(({ definition }) => definition));
  return Object.entries(modules).flatMap(([file, exports]) =>
    Object.entries(exports).flatMap(([name, value]) =>
      [value, ...(running.has(value) ? [] : membersOf(value))]
        .filter((member) => !running.has(member))
        .filter((member) => isDeclaration(member, shapes))
        .map(
          ({ kind }) =>
            `${file}: the ${kind} in its export \`${name}\` would never run. Make it the default export of a file.`,
        ),
    ),
  );
}

/** Reads no getter, which could run the app's code. */
function membersOf(value: unknown): unknown[] {
  if (Array.isArray(value)) return value;
  if (!isRecord(value) || ArrayBuffer.isView(value)) return [];
  return Object.values(Object.getOwnPropertyDescriptors(value)).map((member) => member.value);
}

/**
 * Refuses a subscription that would wait for ever. `planApp` does not, because a test can publish any event. Rebuildable
 * subscribers are exempt, because they also read stored and imported events of types that nothing emits any longer.
 */
export function checkSubscriptions({ declared }: App, { nodes, wiring }: Plan): void {
  const emitted = new Set(nodes.flatMap(({ emits }) => emits));
  const problems = declared
    .filter(({ id }) => wiring.subscribers[id] && !isRebuildable(wiring.subscribers[id]))
    .flatMap(
      ({
        file,
        definition: { on = [] },
      }: Declared<Definition & { on?: readonly (MessageType | string)[] }>) =>
        on
          .filter((entry) => typeof entry !== 'string')
          .filter(({ kind, type }) => kind === 'event' && !emitted.has(type) && !wiring.events[type]?.open)
          .map(
            ({ type }) =>
              `${file}: nothing emits ${type}. List it in the \`emits\` of its sender, or declare it \`open: true\`. If it is another app's, list it in a \`remote\`.`,
          ),
    );
  if (problems.length > 0) throw wiringError(problems);
}

export function declarationProblems({ declared }: App, functions: readonly FunctionPlan[]): string[] {
  const fileProblems = declared.flatMap(({ id, domain, file }, index) => {
    if (!NAME.test(domain) || domain === 'platform') {
      return `${file}: must be in a domain's folder, whose name has lower-case letters, digits and hyphens and is not "platform"`;
    }
    if (!ID.test(id) || id.length > 100)
      return `${file}: its id ${id} must be up to 100 letters, digits, dots, hyphens and underscores`;
    const twin = declared.slice(0, index).find((other) => other.id === id);
    return twin ? `${file}: has the same id, ${id}, as ${twin.file}` : [];
  });
  const settingProblems = functions.flatMap(({ files, settings: { timeoutSeconds = 1 } }) =>
    timeoutSeconds >= 1 && timeoutSeconds <= MAX_TIMEOUT_SECONDS
      ? []
      : `${files[0]}: lambda.timeoutSeconds is ${timeoutSeconds}, but must be from 1 to ${MAX_TIMEOUT_SECONDS}`,
  );
  return [...fileProblems, ...settingProblems, ...declared.flatMap(retryProblems)];
}

function retryProblems({ file, definition }: App['declared'][number]): string[] {
  const { retry }: Definition & SubscriberOptions = definition;
  if (retry === undefined || typeof retry === 'function') return [];
  return thrownBy(() => checkedRetry(retry)).map(
    (problem) => `${file}: ${problem}. Use fixed() or exponential().`,
  );
}

export function messageProblems({ messages }: App): string[] {
  return messages.flatMap(({ type, file }, index) => {
    const earlier = messages.slice(0, index);
    const twin = earlier.find((other) => other.type.type === type.type);
    if (twin && /\.c[jt]s$/.test(file))
      return `${file}: ${type.type} is also declared in ${twin.file}. A CommonJS file gets its own copy of an ES module, so make it an ES module too.`;
    if (twin) return `${file}: ${type.type} is also declared in ${twin.file}`;
    if (!TYPE.test(type.remote?.type ?? type.type))
      return `${file}: "${type.type}" must be up to 100 letters, digits, dots, hyphens and underscores`;
    if (!NAME.test(type.domain))
      return `${file}: domain "${type.domain}" must be up to 40 lower-case letters, digits and hyphens`;
    const missing = Array.from({ length: type.version - 1 }, (_, older) => older + 1).find(
      (older) => !type.upcast[older],
    );
    if (missing)
      return `${file}: ${type.type} is at version ${type.version}, but has no upcaster from version ${missing}`;
    if (type.kind === 'command') return [];
    if (!NAME.test(type.remote?.stream ?? type.stream))
      return `${file}: stream "${type.stream}" must be up to 40 lower-case letters, digits and hyphens`;
    const owner = earlier.find((other) => other.type.kind === 'event' && other.type.stream === type.stream)
      ?.type.domain;
    return owner && owner !== type.domain
      ? `${file}: ${type.type} is in stream ${type.stream}, which belongs to ${owner}`
      : [];
  });
}

export function commandProblems(
  { messages, declared }: App,
  subscribers: readonly SubscriberPlan[],
): string[] {
  return messages.flatMap(({ type: { kind, type }, file }) => {
    if (kind !== 'command') return [];
    const files = subscribers
      .filter(({ on }) => on.includes(type))
      .map(({ id }) => declared.find((found) => found.id === id)?.file ?? id);
    if (files.length === 1) return [];
    return files.length
      ? `${files[1]}: ${type} is already handled by ${files[0]}`
      : `${file}: nothing handles the command ${type}`;
  });
}

export function emitProblems({ domain, file, emits }: Sender): string[] {
  return emits.flatMap(({ kind, type, domain: owner, shared, remote }: MessageType) => {
    if (remote) return `${file}: only the app ${remote.app} can emit its event ${remote.type}`;
    if (owner === domain) return [];
    if (kind === 'event') return `${file}: only ${owner} can emit its event ${type}`;
    return shared ? [] : `${file}: ${type} is private to ${owner}. Declare it \`shared: true\` there.`;
  });
}

/** The reasons why a value could not be stored as JSON. */
export function jsonProblems(value: unknown, path: string): string[] {
  return thrownBy(() => assertJson(value, path));
}

function thrownBy(check: () => unknown): string[] {
  try {
    check();
    return [];
  } catch (error) {
    return [messageOf(error)];
  }
}
