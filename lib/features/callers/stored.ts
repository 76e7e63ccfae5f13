import type { ItemKey } from '../../core/ports/index.ts';

/** The record with the secret, in hexadecimal, that signs a local server's own tokens. AWS never has one. */
export const LOCAL_TOKEN_SECRET: ItemKey = { pk: 'local#tokens', sk: 'secret' };
