// The exports that are the same in Node and in a browser.
export type { Caller } from '../model/auth.ts';
export { BatonError, isBatonError } from '../model/errors.ts';
export type { Envelope } from '../model/messages.ts';
export type { ViewPage, ViewSearch } from '../model/views/reader.ts';
export type { AuthOptions, AwsCredentials, SigV4Options } from './auth.ts';
export { connectAsCaller } from './caller/client.ts';
export type { LiveSocket } from './caller/connection.ts';
export type { TokenSource } from './caller/session.ts';
export type {
  CallerClient,
  CallerOptions,
  CallerTask,
  CommandsIn,
  QueriesIn,
  ReadOptions,
  RowsIn,
} from './caller/types.ts';
export type { WatchOptions } from './caller/watch.ts';
export type { Client } from './client.ts';
export type { ReplyOptions, RequestOptions, ResultOf, SendOptions } from './commands.ts';
export type { ConsumeOptions, Delivery, EventOf, SubscribeOptions, TailOptions } from './consume.ts';
export { fromApp } from './consume.ts';
export type { EraseOptions, ErasureReport, SubjectData } from './erasure.ts';
export type { EventInput, Published, PublishOptions } from './publish.ts';
export type { ReplyQueue } from './reply-queue.ts';
export {
  ApiError,
  type CallOptions,
  path,
  type Transport,
  type TransportOptions,
} from './transport.ts';
