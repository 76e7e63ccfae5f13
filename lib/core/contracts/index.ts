export { address, deliveryTime, forwarderOf, hopsAfter, type Provenance } from './address.ts';
export { isRecord, synchronous } from './basic-checks.ts';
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
export { assertFits, assertJson, jsonCopy, storable } from './storable.ts';
export { TIME_FORMS, throughDay, timeIn } from './time.ts';
export { opened, readable, upcast, upcastToStore } from './upcast.ts';
export { byType, checkedKey, keyIn, parse } from './values.ts';
