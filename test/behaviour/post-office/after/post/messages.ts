export * from '../../before/post/messages.ts';
