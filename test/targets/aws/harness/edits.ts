import type { Json } from './gateway.ts';
import type { Template } from './stacks.ts';

/** A copy of the templates with one change to each resource of this type that mentions `text`. Returning null deletes it. */
export function edited(
  templates: readonly Template[],
  type: string,
  text: string,
  edit: (properties: Json) => unknown,
): Template[] {
  const copies: Template[] = structuredClone([...templates]);
  for (const { Resources } of copies) {
    for (const [id, resource] of Object.entries(Resources)) {
      if (
        resource.Type === type &&
        JSON.stringify([id, resource.Properties]).includes(text) &&
        edit(resource.Properties) === null
      )
        delete Resources[id];
    }
  }
  if (JSON.stringify(copies) === JSON.stringify(templates))
    throw new Error(`No ${type} with ${text} was changed`);
  return copies;
}
