import type { NodeWithAudience } from '../../../../features/workflows/planning/audience.ts';
import type { AppMap } from '../../../../ops/flows/types.ts';

/**
 * A message as the map draws it. An event that a workflow's commands cause, and that the workflow withholds from some of
 * its subscribers, is drawn apart from the ordinary event of that type. So every path on the map can really be taken.
 */
export interface Wire {
  readonly id: string;
  readonly type: string;
  readonly workflow?: NodeWithAudience;
  /** The ids of parts. */
  readonly from: readonly string[];
  readonly to: readonly string[];
  readonly withheldFrom: readonly string[];
}

/** The workflow whose command triggered a part, or undefined for any other trigger. */
type Cause = NodeWithAudience | undefined;

export function wiresOf(app: AppMap): Wire[] {
  const causes = causesOf(app);
  return app.messages.flatMap(({ type }) => {
    const consumers = app.nodes.filter(({ on }) => on.includes(type)).map(({ id }) => id);
    const withheldBy = (cause: Cause): string[] =>
      (cause?.audience ?? [])
        .filter(({ events, hears }) => !hears && events.includes(type))
        .map(({ id }) => id);
    const producers = new Map<Cause, Set<string>>([[undefined, new Set()]]);
    for (const { id } of app.nodes.filter(({ emits }) => emits.includes(type))) {
      for (const cause of causes.get(id) ?? []) {
        const apart = withheldBy(cause).length > 0 ? cause : undefined;
        producers.set(apart, (producers.get(apart) ?? new Set<string>()).add(id));
      }
    }
    return [...producers].map(([workflow, from]): Wire => {
      const withheldFrom = withheldBy(workflow);
      const to = consumers.filter((id) => !withheldFrom.includes(id));
      return {
        id: workflow ? `${type}@${workflow.id}` : type,
        type,
        workflow,
        from: [...from],
        to,
        withheldFrom,
      };
    });
  });
}

/** Finds what can trigger each part. A workflow stays the cause along a chain of commands, but not past an event. */
function causesOf({ nodes, messages }: AppMap): Map<string, Set<Cause>> {
  const commands = new Map(
    messages.filter(({ kind }) => kind === 'command').map((info) => [info.type, info]),
  );
  function causesBehind(node: NodeWithAudience, seen: Set<string>): Cause[] {
    if (seen.has(node.id)) return [];
    seen.add(node.id);
    if (node.kind === 'workflow' || node.on.length === 0) return [undefined];
    return node.on.flatMap((type) => {
      const senders = nodes.filter(({ emits }) => emits.includes(type));
      if (!commands.has(type) || senders.length === 0) return [undefined];
      const sent = senders.flatMap((sender) =>
        sender.kind === 'workflow' ? [sender] : causesBehind(sender, seen),
      );
      return commands.get(type)?.open ? [undefined, ...sent] : sent;
    });
  }
  return new Map(
    nodes.map((node) => {
      const found = causesBehind(node, new Set());
      return [node.id, new Set(found.length > 0 ? found : [undefined])];
    }),
  );
}
