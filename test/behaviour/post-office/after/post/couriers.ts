export { default } from '../../before/post/couriers.ts';
