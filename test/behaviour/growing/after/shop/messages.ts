export * from '../../before/shop/messages.ts';
