export { default } from '../../../../../lib/cli/template/lambdas/members/directory.ts';
