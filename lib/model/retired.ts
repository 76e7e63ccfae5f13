/** Names work that a deploy may give up. */
export interface Retirement {
  /** The id of a subscriber that was removed, or that no longer takes some of its types. */
  readonly subscriber: string;
  /** The types whose pending messages may be given up. Default: all that the subscriber no longer takes. */
  readonly types?: readonly string[];
}

/** A declared list of retirements, as `retired` returns it. */
export interface Retired {
  readonly kind: 'retired';
  readonly retirements: readonly Retirement[];
}

/**
 * Lets a deploy give up work that a subscriber has not done yet. You can delete the file once it has been deployed to
 * every stage.
 *
 * @example
 * ```ts
 * export default retired({ subscriber: 'orders.payment', types: ['OrderPlaced'] });
 * ```
 */
export function retired(...retirements: readonly Retirement[]): Retired {
  return { kind: 'retired', retirements };
}
