// How a target answers the apps that read this one, and sees how far this one has read others.
export { type Link, linkKey, readLink } from '../features/remotes/index.ts';
export { feedFor, serveFeed, type WakeProbe, wakeProbe, wakeProbeKey } from '../features/shares/index.ts';
