import { BatonError, brand } from '../../../model/errors.ts';

/** A view has no current answer until its rebuild ends. A handler that meets this waits, and uses no attempt. */
export class ViewNotReady extends BatonError {
  constructor(message: string) {
    super('view-not-ready', message, { status: 503 });
    brand(this, 'not-ready');
  }
}
