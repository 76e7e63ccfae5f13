/**
 * A response that keeps its JSON as text. Making and reading a body's stream takes longer than most routes do, so a
 * server sends `content` itself, and the stream is made only for a reader that asks for it.
 */
export class JsonResponse extends Response {
  readonly content: string;
  #streamed?: Response;

  constructor(value: unknown, status = 200) {
    super(null, { status, headers: { 'content-type': 'application/json' } });
    this.content = JSON.stringify(value);
    if (this.content === undefined) throw new TypeError('The answer is not a JSON value');
  }

  get #whole(): Response {
    this.#streamed ??= new Response(this.content, this);
    return this.#streamed;
  }

  override get body(): Response['body'] {
    return this.#whole.body;
  }

  override get bodyUsed(): boolean {
    return this.#streamed?.bodyUsed ?? false;
  }

  override clone(): Response {
    return new Response(this.content, this);
  }

  override async arrayBuffer(): Promise<ArrayBuffer> {
    return new TextEncoder().encode(this.content).buffer;
  }

  override async text(): Promise<string> {
    return this.content;
  }

  override async json(): Promise<unknown> {
    return JSON.parse(this.content);
  }

  override blob(): Promise<Blob> {
    return this.#whole.blob();
  }

  override async bytes(): Promise<Uint8Array<ArrayBuffer>> {
    return new TextEncoder().encode(this.content);
  }
}
