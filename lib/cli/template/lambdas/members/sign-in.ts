import { auth } from 'baton-events';

export default auth({
  // Put your OpenID Connect provider here. Until then, only the local tokens of `baton token` sign anyone in.
  issuer: 'https://sign-in.invalid',
  audience: 'club',
  origins: ['http://localhost:5173'],
  // Members are known by their address, but only if the provider has checked that it is theirs.
  caller: ({ sub, email, email_verified }) => ({
    id: email_verified === true && typeof email === 'string' ? email : sub,
  }),
});
