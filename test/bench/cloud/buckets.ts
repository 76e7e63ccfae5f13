/** S3's calls on single objects. They count as calls, and have no price. */
export function createBuckets() {
  const objects = new Map<string, string>();
  return {
    serve({ method, path, body }) {
      const [name, label] = path.split('?x-id=');
      if (method === 'PUT') objects.set(name, body);
      if (method === 'DELETE') objects.delete(name);
      if (method !== 'GET') return { label, status: 200, body: '' };
      return objects.has(name)
        ? { label, status: 200, body: objects.get(name) }
        : { label, status: 404, body: '<Error><Code>NoSuchKey</Code></Error>' };
    },
  };
}
