export { default } from '../../before/post/printer.ts';
