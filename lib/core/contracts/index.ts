export { address, deliveryTime, forwarderOf, hopsAfter, type Provenance } from './address.ts';
export { isRecord, synchronous } from './basic-checks.ts';
export { isPlain } from './copy.ts';
export { declaredData, declaredFields } from './declared.ts';
export { nextState } from './fold.ts';
export { type JsonSchema, jsonSchemaOf } from './json-schema.ts';
export {
  aboutStored,
  erasedFormsOf,
  erasedMessage,
  subjectDigest,
  subjectsOf,
  type Versioned,
} from './personal.ts';
export { TIME_FORMS, throughDay, timeIn } from './time.ts';
export {
  assertFits,
  assertJson,
  byType,
  checkedKey,
  jsonCopy,
  opened,
  parse,
  readable,
  storable,
  upcast,
  upcastToStore,
} from './values.ts';
