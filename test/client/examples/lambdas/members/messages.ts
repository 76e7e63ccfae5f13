// The manual has the reader save the examples beside the app that `baton init` writes.
export * from '../../../../../lib/cli/template/lambdas/members/messages.ts';
