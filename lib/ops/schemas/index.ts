export { recordSchemas, schemaProblems } from './deploy.ts';
