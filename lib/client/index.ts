export { connect, transport } from './node.ts';
export * from './portable.ts';
