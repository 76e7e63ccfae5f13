import { type JsonSchema, jsonSchemaOf } from '../core/contracts/json-schema.ts';
import { type App, declaredOfKind } from '../model/app.ts';
import type { MessageType } from '../model/messages.ts';
import type { Schema } from '../model/schema.ts';
import type { Query } from '../model/views/query.ts';
import type { Route } from './route.ts';

const text = { type: 'string' };

const problem = {
  type: 'object',
  required: ['status', 'code', 'detail'],
  properties: { type: text, title: text, status: { type: 'integer' }, code: text, detail: text },
};

const json = (schema: JsonSchema): object => ({ 'application/json': { schema } });

/** A command or a query that callers may send. It gets a path of its own. */
interface Operation {
  readonly name: string;
  readonly description?: string;
  /** The name of the data's schema among the document's components. */
  readonly component: string;
  readonly data: Schema;
  readonly result?: Schema;
  /** What the response holds beside the result. */
  readonly members?: object;
}

/** The routes, with a path of its own for each open command and query, and the app's schemas for each open event. */
export function openApiDocument(routes: readonly Route[], app: App): object {
  const types = app.messages.map(({ type }) => type);
  const open = types.filter((type) => type.open);
  const operations: Record<string, Operation[]> = {
    '/commands/{name}': commandOperations(open),
    '/queries/{name}': queryOperations(app),
  };
  const paths: Record<string, Record<string, object>> = {};
  const schemas: Record<string, JsonSchema> = { 'baton.Problem': problem };
  const addSchema = (name: string, schema: Schema): JsonSchema => {
    schemas[name] = relocated(jsonSchemaOf(schema), name);
    return reference(name);
  };
  const add = (route: Route, overrides: object = {}): void => {
    const path = route.path.replaceAll('+}', '}');
    paths[path] = { ...paths[path], [route.method.toLowerCase()]: { ...describeRoute(route), ...overrides } };
  };
  for (const { type, schema } of types) addSchema(type, schema);
  for (const route of routes.filter(({ method }) => method !== 'OPTIONS')) {
    for (const { name, description, component, data, result, members } of operations[route.path] ?? []) {
      const properties = { ...members, result: result ? addSchema(`${component}.result`, result) : {} };
      const success = { description: 'The result', content: json({ type: 'object', properties }) };
      const requestBody = { required: true, content: json(addSchema(component, data)) };
      const own = { ...route, path: route.path.replace('{name}', name), summary: description ?? name };
      add(own, { requestBody, responses: { ...describeRoute(route).responses, 200: success } });
    }
    add(route, route.method === 'POST' && route.path === '/events' ? eventOverrides(open) : {});
  }
  return { openapi: '3.1.0', info: { title: 'Baton', version: '1' }, paths, components: { schemas } };
}

function commandOperations(open: readonly MessageType[]): Operation[] {
  return open
    .filter((type) => type.kind === 'command')
    .map(({ type: name, description, schema: data, result }) => ({
      name,
      description,
      component: name,
      data,
      result,
      members: { correlationId: text },
    }));
}

function queryOperations(app: App): Operation[] {
  return declaredOfKind<Query>(app, 'query').flatMap(({ definition }) =>
    definition.open ? { ...definition, component: `query.${definition.name}` } : [],
  );
}

function reference(name: string): JsonSchema {
  return { $ref: `#/components/schemas/${name}` };
}

/** A recursive schema refers to its own root, which is now inside the document. */
export function relocated(schema: JsonSchema, name: string): JsonSchema {
  return JSON.parse(JSON.stringify(schema).replaceAll('"$ref":"#', `"$ref":"#/components/schemas/${name}`));
}

function parameter(name: string | undefined, place: string, required: boolean, schema: unknown): object {
  return { name, in: place, required, schema };
}

function describeRoute(route: Route): { responses: object } & JsonSchema {
  const { path, access, summary, query, body, responses = { 200: 'OK' } } = route;
  const inPath = [...path.matchAll(/\{(\w+)\+?\}/g)].map(([, name]) => parameter(name, 'path', true, text));
  const { properties, required } = query ? jsonSchemaOf(query) : {};
  const inQuery = Object.entries(properties ?? {}).map(([name, schema]) =>
    parameter(name, 'query', Array.isArray(required) && required.includes(name), schema),
  );
  return {
    summary,
    tags: [access],
    parameters: [...inPath, ...inQuery],
    requestBody: body && { content: body === 'raw' ? { '*/*': {} } : json(jsonSchemaOf(body)) },
    responses: {
      ...Object.fromEntries(
        Object.entries(responses).map(([status, description]) => [status, { description }]),
      ),
      default: {
        description: 'A problem',
        content: { 'application/problem+json': { schema: reference('baton.Problem') } },
      },
    },
  };
}

function eventOverrides(open: readonly MessageType[]): object {
  const options = {
    id: text,
    key: text,
    topics: { type: 'array', items: text },
    deliverAt: { ...text, format: 'date-time' },
  };
  const declared = open
    .filter(({ kind }) => kind === 'event')
    .map(({ type }) => ({
      type: 'object',
      required: ['type', 'data'],
      properties: { type: { const: type }, data: reference(type), ...options },
    }));
  const forTopics = {
    type: 'object',
    required: ['type', 'data', 'topics'],
    properties: { type: text, data: {}, ...options },
  };
  const event = { anyOf: [...declared, forTopics] };
  return {
    requestBody: { required: true, content: json({ anyOf: [event, { type: 'array', items: event }] }) },
  };
}
