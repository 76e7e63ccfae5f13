import { auth } from 'baton-events';

export default auth({ issuer: 'https://issuer.test', audience: 'test-app' });
