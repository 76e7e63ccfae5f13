import { BatonError, brand, hasBrand } from '../../model/errors.ts';

/** A temporary fault of Baton's own store or queues. A write that throws it may or may not have been stored. */
export class Unavailable extends BatonError {
  constructor(message: string, options?: ErrorOptions) {
    super('unavailable', message, { ...options, status: 503 });
    this.name = 'Unavailable';
    brand(this, 'unavailable');
    brand(this, 'loggable');
  }
}

export function isUnavailable(error: unknown): boolean {
  return hasBrand(error, 'unavailable');
}
