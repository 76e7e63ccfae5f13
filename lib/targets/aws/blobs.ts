import {
  DeleteObjectCommand,
  GetObjectCommand,
  ListObjectsV2Command,
  ListObjectVersionsCommand,
  PutObjectCommand,
  S3Client,
} from '@aws-sdk/client-s3';
import type { Blobs } from '../../core/ports/ports.ts';
import { clientOptions, rethrow } from './calls.ts';
import type { Naming } from './naming.ts';

export function create({ bucket: Bucket }: Naming): Blobs {
  // An emulator has no host name for each bucket.
  const client = new S3Client({ ...clientOptions, forcePathStyle: !!process.env.AWS_ENDPOINT_URL });

  async function put(Key: string, Body: string): Promise<void> {
    await client
      .send(new PutObjectCommand({ Bucket, Key, Body, ContentType: 'application/json' }))
      .catch(rethrow);
  }

  function get(Key: string, VersionId?: string): Promise<string> {
    return client
      .send(new GetObjectCommand({ Bucket, Key, VersionId }))
      .then(({ Body }) => Body?.transformToString() ?? '')
      .catch(rethrow);
  }

  return {
    put,
    get: (Key) => get(Key),
    async delete(Key) {
      await client.send(new DeleteObjectCommand({ Bucket, Key })).catch(rethrow);
    },
    async list(Prefix, StartAfter) {
      const command = new ListObjectsV2Command({ Bucket, Prefix, StartAfter });
      const { Contents = [], IsTruncated = false } = await client.send(command).catch(rethrow);
      return { items: Contents.flatMap(({ Key }) => Key ?? []), more: IsTruncated };
    },
    async listDeleted(Prefix, KeyMarker) {
      const command = new ListObjectVersionsCommand({ Bucket, Prefix, KeyMarker });
      const { DeleteMarkers = [], IsTruncated, NextKeyMarker } = await client.send(command).catch(rethrow);
      const names = DeleteMarkers.flatMap(({ Key, IsLatest }) => (IsLatest && Key ? [Key] : []));
      return { names, last: IsTruncated ? NextKeyMarker : undefined };
    },
    // Removing the delete marker would take a permission that can also destroy earlier versions.
    async undelete(Key) {
      const command = new ListObjectVersionsCommand({ Bucket, Prefix: Key });
      const { Versions = [] } = await client.send(command).catch(rethrow);
      const newest = Versions.find((version) => version.Key === Key);
      if (newest && !newest.IsLatest) await put(Key, await get(Key, newest.VersionId));
    },
  };
}
