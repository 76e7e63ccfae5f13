export { default } from '../../shop/orders/for-audit.ts';
