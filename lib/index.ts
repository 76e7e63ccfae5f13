export { type Aggregate, type AggregateOptions, type AggregateReader, aggregate } from './model/aggregate.ts';
export { type App, defineApp, type Modules } from './model/app.ts';
export { type Domain, domain } from './model/domain.ts';
export { BadEvent, BatonError, isBatonError, RetryLater } from './model/errors.ts';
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
  Outcome,
  Outgoing,
  Received,
  Refusal,
  SendOptions,
} from './model/messages.ts';
export type { Middleware, MiddlewareRequest } from './model/middleware.ts';
export { type Processor, type ProcessorOptions, processor } from './model/processor.ts';
export { type Repair, type RepairContext, type RepairOptions, repair } from './model/repair.ts';
export { type Retirement, retired } from './model/retired.ts';
export { exponential, fixed, type RetryPolicy } from './model/retry.ts';
export { type Accepted, type AppRoute, type RawRequest, type RouteOptions, route } from './model/route.ts';
export { type Schedule, type ScheduleOptions, schedule, type Tick } from './model/schedule.ts';
export type { InputOf, OutputOf, Schema } from './model/schema.ts';
export { type ExtraGrant, type Secret, type Service, secret, service } from './model/services.ts';
export { type OutsideEvent, type Source, type SourceOptions, source } from './model/source.ts';
export type { FunctionSettings, HandlerContext } from './model/subscriber.ts';
export * from './model/topics/index.ts';
export type { Tour, TourGuide } from './model/tour.ts';
export * from './model/views/index.ts';
export * from './model/workflows/index.ts';
