export { default } from '../../before/post/box.ts';
