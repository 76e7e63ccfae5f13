export { type Aggregate, type AggregateOptions, type AggregateReader, aggregate } from './model/aggregate.ts';
export { type App, type Declared, type Definition, defineApp, type Modules } from './model/app.ts';
export { type Auth, type AuthOptions, auth, type Caller, type Claims } from './model/auth.ts';
export type { CommandTypeOptions, EventOptions, KeyOf, MessageOptions } from './model/declare-message.ts';
export { type Domain, domain } from './model/domain.ts';
export type { AnyErrorCode, ErrorCode } from './model/error-codes.ts';
export {
  BadEvent,
  BatonError,
  type BatonErrorOptions,
  isBatonError,
  type PermanentError,
  RetryLater,
  type RetryLaterOptions,
} from './model/errors.ts';
export type {
  AsDeclared,
  Handled,
  HandlerCheck,
  MissingReplies,
  NeedingReply,
  PartsOf,
  ReplyCheck,
  Unanswered,
  UnknownMessages,
  WrongOutcome,
} from './model/handler-check.ts';
export type { Keep } from './model/keep.ts';
export type { Concurrency, LimitKey, Throttle } from './model/limits.ts';
export type { Log, LogFields, Logger, LoggerOption, LogLevel, WithLog } from './model/log.ts';
export type {
  Answer,
  AnyCommand,
  AnyEvent,
  CommandOptions,
  CommandType,
  Envelope,
  EventType,
  Key,
  MessageType,
  MessageTypeBase,
  Outcome,
  Outgoing,
  OutgoingCommand,
  Received,
  Refusal,
  Returned,
  SendOptions,
  Stored,
} from './model/messages.ts';
export type { Middleware, MiddlewareRequest } from './model/middleware.ts';
export type { AnyPersonal, Personal, PersonalCommand, PersonalEvent, SubjectOf } from './model/personal.ts';
export {
  type BurstContext,
  type Debounce,
  type Processor,
  type ProcessorOptions,
  type ProgressHome,
  processor,
} from './model/processor.ts';
export {
  type Repair,
  type RepairContext,
  type RepairOptions,
  type RepairRule,
  repair,
} from './model/repair.ts';
export { type Retired, type Retirement, retired } from './model/retired.ts';
export {
  type ExponentialOptions,
  exponential,
  type FixedOptions,
  fixed,
  type RetryPolicy,
} from './model/retry.ts';
export {
  type Accepted,
  type AppRoute,
  type CommandOutcome,
  type RawRequest,
  type RequestFrom,
  type RouteMessage,
  type RouteMethod,
  type RouteOptions,
  type RouteResult,
  route,
} from './model/route.ts';
export { type Schedule, type ScheduleOptions, schedule, type Tick } from './model/schedule.ts';
export type { InputOf, OutputOf, Schema } from './model/schema.ts';
export {
  type ExtraGrant,
  type None,
  type Provided,
  type Secret,
  type SecretOptions,
  type Service,
  type ServiceOptions,
  secret,
  service,
  type Uses,
} from './model/services.ts';
export {
  type Remote,
  type RemoteOptions,
  remote,
  type Share,
  type ShareOptions,
  share,
} from './model/share.ts';
export {
  type OutsideEvent,
  type OutsideRule,
  type Source,
  type SourceOptions,
  source,
} from './model/source.ts';
export type {
  FunctionSettings,
  HandlerContext,
  Readable,
  Readers,
  Reads,
  SubscriberOptions,
} from './model/subscriber.ts';
export * from './model/topics/index.ts';
export type { Tour, TourGuide } from './model/tour.ts';
export type { DataAtVersion, NextVersion, UpcastChain, Upcasters, UpcastValue } from './model/upcast.ts';
export * from './model/views/index.ts';
export * from './model/workflows/index.ts';
