// An erasure follows a subject's messages to their runs as the workflows would deliver them. Where that fails, a note
// under the subject's digest names the run.

import pMap from 'p-map';
import { subjectDigest, subjectsOf, type Versioned } from '../../../core/contracts/index.ts';
import { distinct, type Ports } from '../../../core/ports/index.ts';
import { putRecord, write } from '../../../core/store/index.ts';
import type { Caller } from '../../../model/auth.ts';
import type { MessageType } from '../../../model/messages.ts';
import { type RunName, runPartition } from './names.ts';
import { runsReachedBy } from './stored-buffer.ts';

/** Notes the run under everyone whom the message is or was about, and under the caller who sent it. */
export async function noteRun(
  ports: Ports,
  run: RunName,
  type: MessageType | undefined,
  message: Versioned & { readonly caller?: Caller },
): Promise<void> {
  const subjects = type?.personal ? subjectsOf(type, type.personal, message) : [];
  const people = [...subjects, ...(message.caller ? [message.caller.id] : [])].map(subjectDigest);
  await pMap(
    distinct([...people, ...(message.erasedFor ?? [])]),
    async (digest) =>
      write(ports, [await putRecord(ports, { pk: runsReachedBy(digest), sk: runPartition(run) }, undefined)]),
    { concurrency: 10 },
  );
}
