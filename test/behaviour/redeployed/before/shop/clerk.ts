import { processor } from 'baton-events';
import { Archive, Filed } from './messages.ts';

export default processor({ on: [Filed], emits: [Archive], handle: ({ data }) => Archive(data) });
