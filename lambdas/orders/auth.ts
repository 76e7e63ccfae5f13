import { auth } from 'baton-events';

declare module 'baton-events' {
  interface Caller {
    readonly seniorTrader?: boolean;
  }
}

export default auth({
  // No host can have a name under `.invalid`, so nobody can sign in to a deployed stage until you put your own issuer
  // here. A local server also takes the tokens that `baton token` makes.
  issuer: 'https://sign-in.invalid',
  audience: 'baton-reference',
  // The issuer must not let people set this claim for themselves.
  caller: ({ sub, role }) => ({ id: sub, seniorTrader: role === 'senior-trader' }),
});
