export { loadApp } from '../../toolchain/load-app.ts';
export { Baton, type BatonProps } from './baton.ts';
export { optionsFromContext } from './context.ts';
export type { CoreStack } from './core-stack.ts';
export type { DeadLetters, Relay, Timers } from './delivery.ts';
export type { Gateway } from './gateways.ts';
export type { PlatformStack } from './platform-stack.ts';
export type { BatonOptions, Permission, ServiceJwtOptions } from './props.ts';
export type { Worker } from './worker.ts';
