export * from '../../shop/orders/messages.ts';
